"""Flask, less what this service never uses. On a small count, Flask's own steps take most of the time."""

from collections.abc import Callable
from typing import Any

import flask
from flask.json.provider import DefaultJSONProvider
from flask.sessions import NullSession, SessionInterface
from werkzeug.datastructures import Headers
from werkzeug.routing import MapAdapter


class _Json(DefaultJSONProvider):
    sort_keys = False
    ensure_ascii = False


class _NoSessions(SessionInterface):
    _session = NullSession()

    def open_session(self, app: flask.Flask, request: flask.Request) -> NullSession:
        return self._session


class _Request(flask.Request):
    max_content_length = None  # The middleware has its own limit.


class _Response(flask.Response):
    def get_wsgi_headers(self, environ: dict[str, Any]) -> Headers:
        """Werkzeug copies the headers to mend redirects and bodiless replies. A 200 is neither."""
        return self.headers if self.status_code == 200 else super().get_wsgi_headers(environ)


class Application(flask.Flask):
    json_provider_class = _Json
    request_class = _Request
    response_class = _Response
    session_interface = _NoSessions()

    def __init__(self) -> None:
        super().__init__("app", static_folder=None)
        self.config["PROVIDE_AUTOMATIC_OPTIONS"] = False
        self.url_map.merge_slashes = False  # It would answer with a redirect in HTML.

    def ensure_sync(self, func: Callable[..., Any]) -> Callable[..., Any]:
        """No view is async."""
        return func

    def create_url_adapter(self, request: flask.Request | None) -> MapAdapter | None:
        """Routes depend on the path and method alone, so the host need not be parsed."""
        if request is None or not request.environ.get("PATH_INFO"):
            return super().create_url_adapter(request)  # It redirects `/prefix` to `/prefix/`, by host.
        return self.url_map.bind("", request.root_path, None, request.scheme, request.method, request.path)

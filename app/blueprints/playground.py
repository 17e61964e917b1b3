"""Serves the playground's files. They need no key; the calls that the page makes do."""

from pathlib import Path

from flask import Blueprint, Response, send_from_directory

from app.middleware import public

blueprint = Blueprint("playground", __name__)

FOLDER = Path(__file__).parent.parent / "playground"
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)


@blueprint.get("/")
@public
def page() -> Response:
    return file("index.html")


@blueprint.get("/playground/<name>")
@public
def file(name: str) -> Response:
    response = send_from_directory(FOLDER, name)
    response.headers["Content-Security-Policy"] = POLICY
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Referrer-Policy"] = "no-referrer"
    return response

"""Puts the application together."""

from flask import Flask
from flask.json.provider import DefaultJSONProvider
from werkzeug.middleware.dispatcher import DispatcherMiddleware
from werkzeug.middleware.proxy_fix import ProxyFix

from app.blueprints import BLUEPRINTS, playground
from app.counter import Counter
from app.keys import KeyRing
from app.running.runner import Runner
from app.settings import Settings
from app.web import errors, middleware, openapi
from app.web.metrics import Metrics
from app.web.service import Service
from tokencount.encoders.stretches import Memory, Table
from tokencount.models.cache import ModelCache
from tokencount.models.catalogue import load_catalogue


def build(settings: Settings) -> Flask:
    keys = KeyRing(settings)
    models = ModelCache(load_catalogue(settings))
    models.load_all()
    memory = Memory(Table(settings.cache_mb)) if settings.cache_mb else None
    counter = Counter(models, request_options=settings.request_options, memory=memory)

    app = bare_flask()
    Service(settings, keys, models, counter, Metrics(models), Runner(counter)).attach(app)
    middleware.install(app)
    errors.install(app)
    for blueprint in *BLUEPRINTS, openapi.blueprint:
        app.register_blueprint(blueprint)
    if settings.playground:
        app.register_blueprint(playground.blueprint)

    if settings.path_prefix:
        app.wsgi_app = DispatcherMiddleware(app.wsgi_app, {settings.path_prefix: app.wsgi_app})  # type: ignore[method-assign]
    if hops := settings.proxy_hops:
        app.wsgi_app = ProxyFix(app.wsgi_app, x_for=hops, x_proto=hops, x_host=hops, x_prefix=hops)  # type: ignore[method-assign]
    return app


def bare_flask() -> Flask:
    app = Flask("app", static_folder=None)
    app.config["PROVIDE_AUTOMATIC_OPTIONS"] = False
    app.url_map.merge_slashes = False  # It would answer with a redirect in HTML.
    app.json = json = DefaultJSONProvider(app)
    json.sort_keys = json.ensure_ascii = False
    return app

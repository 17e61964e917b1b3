"""Serves the API's description."""

from flask import Blueprint, request

from app.web.middleware import public
from app.web.openapi import document
from app.web.service import service_of
from tokencount.conversation import Json

blueprint = Blueprint("openapi", __name__)


@blueprint.get("/openapi.json")
@public
def openapi() -> Json:
    described = document(request_options=service_of().settings.request_options)
    return described | {"servers": [{"url": request.script_root or "/"}]}

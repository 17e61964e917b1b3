"""Serves the API's description."""

from flask import Blueprint, request

from app.counting.conversation import Json
from app.middleware import public
from app.openapi import document
from app.service import service_of

blueprint = Blueprint("openapi", __name__)


@blueprint.get("/openapi.json")
@public
def openapi() -> Json:
    described = document(request_options=service_of().settings.request_options)
    return described | {"servers": [{"url": request.script_root or "/"}]}

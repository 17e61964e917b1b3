"""Counts many texts or conversations in one request."""

from flask import Blueprint, Response

from app.blueprints.answering import answer
from app.schemas.chat import CHAT
from app.service import service_of

blueprint = Blueprint("batch", __name__)


@blueprint.post(f"{CHAT.path}/batch")
def batch() -> Response:
    return answer(service_of().counter.count_batch)

"""Counts many texts or conversations in one request."""

from flask import Blueprint, Response

from app.blueprints.answering import answer
from app.counter import Counter
from tokencount.dialects.chat import CHAT

blueprint = Blueprint("batch", __name__)


@blueprint.post(f"{CHAT.path}/batch")
def batch() -> Response:
    return answer(Counter.count_batch)

"""Counts a request to OpenAI's Responses API."""

from flask import Blueprint, Response

from app.blueprints.answering import count
from tokencount.dialects.responses import RESPONSES

blueprint = Blueprint("input_tokens", __name__)


@blueprint.post(RESPONSES.path)
def input_tokens() -> Response:
    return count(RESPONSES)

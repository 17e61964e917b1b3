"""Counts a request to Anthropic's Messages API."""

from flask import Blueprint, Response

from app.blueprints.answering import count
from tokencount.dialects.anthropic import ANTHROPIC

blueprint = Blueprint("count_tokens", __name__)


@blueprint.post(ANTHROPIC.path)
def count_tokens() -> Response:
    return count(ANTHROPIC)

"""Counts a text, or Chat Completions messages."""

from flask import Blueprint, Response

from app.blueprints.answering import count
from tokencount.dialects.chat import CHAT

blueprint = Blueprint("tokenize", __name__)


@blueprint.post(CHAT.path)
def tokenize() -> Response:
    return count(CHAT)

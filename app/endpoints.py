"""Each dialect as the API offers it: its path, and its reply."""

from collections.abc import Callable
from typing import Any, NamedTuple

from marshmallow import Schema

from app.web import replies
from tokencount.conversation import Json
from tokencount.dialects import anthropic, chat, responses
from tokencount.dialects.base import Dialect, OptionsSchema, RequestSchema


class Endpoint(NamedTuple):
    dialect: Dialect
    path: str
    reply: Callable[[str, int], Json]  # From the model's id and the count.
    reply_schema: type[Schema]

    @property
    def name(self) -> str:
        return self.dialect.name

    @property
    def request(self) -> RequestSchema:
        return self.dialect.request

    @property
    def options(self) -> OptionsSchema:
        return self.dialect.options

    @property
    def operation(self) -> str:
        return self.path.rpartition("/")[2]

    def __reduce__(self) -> tuple[Any, ...]:
        return _named, (self.name,)


CHAT = Endpoint(
    chat.CHAT, "/v1/tokenize", lambda model, tokens: {"model": model, "tokens": tokens}, replies.ChatReply
)
ANTHROPIC = Endpoint(
    anthropic.ANTHROPIC,
    "/v1/messages/count_tokens",
    lambda _, tokens: {"input_tokens": tokens},
    replies.AnthropicReply,
)
RESPONSES = Endpoint(
    responses.RESPONSES,
    "/v1/responses/input_tokens",
    lambda _, tokens: {"object": "response.input_tokens", "input_tokens": tokens},
    replies.ResponsesReply,
)
ENDPOINTS = {endpoint.name: endpoint for endpoint in (CHAT, ANTHROPIC, RESPONSES)}


def _named(name: str) -> Endpoint:
    return ENDPOINTS[name]

"""What the dialects have in common."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

from marshmallow import EXCLUDE, Schema, ValidationError

from app.exceptions import FieldError
from tokencount import limits
from tokencount.conversation import Conversation, Json, Options
from tokencount.dialects.builder import Builder
from tokencount.dialects.shapes import ANY_OBJECT, ANYTHING, BOOLEAN, Array, Either, Object, Shaped, Word
from tokencount.formats.switches import EFFORTS

EFFORT = Word(*EFFORTS)
THINKING_MODES: Json = {mode: mode for mode in ("enabled", "disabled", "adaptive")} | {
    "between_tools": "enabled"
}


class BodySchema(Schema):
    class Meta:
        unknown = EXCLUDE

    def check(self, body: Any) -> Json:
        """The body's known fields. Raises FieldError for the first that is wrong."""
        if not isinstance(body, dict):
            raise FieldError("expected an object")
        try:
            known: Json = self.load(body)
        except ValidationError as error:
            name, (problem,) = next(iter(error.messages_dict.items()))
            raise FieldError(name + problem) from None
        return known


class RequestSchema(BodySchema):
    @abstractmethod
    def subject(self, body: Json, builder: Builder) -> str | Conversation | None:
        """What there is to count."""


class OptionsSchema(BodySchema):
    """The fields that shape a prompt where the operator has turned request options on."""

    thinking = Shaped(Object(type=Word(*THINKING_MODES)), "Turns thinking on or off.")
    reasoning_effort = Shaped(EFFORT, "An effort that the model lacks maps to its nearest.")
    chat_template_kwargs = Shaped(ANY_OBJECT, "The model's thinking switches. Other names are ignored.")

    def options(self, body: Json) -> Options:
        return Options(
            thinking=THINKING_MODES.get(nested(body, "thinking", "type")),
            effort=body.get("reasoning_effort"),
            switches=body.get("chat_template_kwargs") or {},
        )


class ExplainSchema(BodySchema):
    # In a Responses request, an object of this name is a stored prompt.
    prompt = Shaped(Either(BOOLEAN, ANY_OBJECT), "With `true`, also return the rendered prompt.")
    pieces = Shaped(BOOLEAN, "Also return the first 20,000 tokens, with their texts.")


class BatchSchema(BodySchema):
    requests = Shaped(
        Array(ANYTHING, limits.BATCH_REQUESTS),
        "Bodies of `/v1/tokenize`. A bad one fails alone.",
        required=True,
    )


class Dialect(NamedTuple):
    name: str
    path: str
    request: RequestSchema
    options: OptionsSchema
    reply: Callable[[str, int], Json]  # From the model's id and the count.
    reply_schema: type[Schema]

    @property
    def operation(self) -> str:
        return self.path.rpartition("/")[2]


def nested(value: Any, *keys: str) -> Any:
    """The value at the end of these keys, or None if there is none."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def with_tool_choice(options: Options, mode: str | None, name: str | None = None) -> Options:
    if name or mode in ("required", "any"):
        return options._replace(tool_choice="required", chosen_tool=name)
    return options._replace(tool_choice="none") if mode == "none" else options


def with_reply_format(options: Options, kind: str | None, schema: Json | None) -> Options:
    if kind == "json_schema" and schema is not None:
        return options._replace(reply_schema=schema)
    return options._replace(json_reply=kind in ("json_object", "json_schema"))

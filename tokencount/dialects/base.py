"""What the dialects have in common."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

from marshmallow import EXCLUDE, Schema, ValidationError
from marshmallow.exceptions import SCHEMA

from tokencount.conversation import Conversation, Json, Options
from tokencount.dialects.builder import Builder
from tokencount.dialects.shapes import ANY_OBJECT, Object, Shaped, Word
from tokencount.dialects.unread import unread_notes
from tokencount.errors import FieldError
from tokencount.formats.switches import EFFORTS
from tokencount.limits import Tally

_LENIENT = ("add_generation_prompt", "continue_final_message")  # Malformed, they are ignored and no 422.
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
            raise FieldError(first_problem(error.messages)) from None
        return known


def first_problem(messages: Any, path: str = "") -> str:
    """The first of marshmallow's messages, after its path. They nest as the fields do."""
    if isinstance(messages, str):
        return f"{path.removeprefix('.')}: {messages}"
    if isinstance(messages, list):
        return first_problem(messages[0], path)
    key, inner = next(iter(messages.items()))
    if key == SCHEMA:  # A fault of the object itself.
        return first_problem(inner, path)
    return first_problem(inner, f"{path}[{key}]" if isinstance(key, int) else f"{path}.{key}")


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


class Request(NamedTuple):
    model: str  # As it names it, which may be not at all.
    subject: str | Conversation | None


class Dialect(NamedTuple):
    name: str
    prompt_fields: tuple[str, ...]  # The first holds its messages.
    request: RequestSchema
    options: OptionsSchema

    @property
    def messages_field(self) -> str:
        return self.prompt_fields[0]

    def read(self, body: Any, tally: Tally, with_options: bool) -> Request:
        known = self.request.check(body)
        subject = self.request.subject(known, Builder(tally))
        if isinstance(subject, Conversation):
            subject = subject._replace(dialect=self.name, sent=body)
            notes = subject.notes.union(unread_notes(subject, self.request.fields))
            subject = self._with_options(subject._replace(notes=notes), body, with_options)
        return Request(known.get("model") or "", subject)

    def _with_options(self, conversation: Conversation, body: Json, are_applied: bool) -> Conversation:
        if body.keys().isdisjoint(self.options.fields):
            return conversation
        if are_applied:
            self.options.check(
                {key: body[key] for key in self.options.fields if key in body and key not in _LENIENT}
            )
        malformed = self.options.validate(body)
        options = self.options.options({key: value for key, value in body.items() if key not in malformed})
        if are_applied:
            return conversation._replace(options=options)
        asked = None if options == Options() else options
        return conversation._replace(ignored_options=asked, has_malformed_option=bool(malformed))


def nested(value: Any, *keys: str) -> Any:
    """The value at the end of these keys, or None if there is none."""
    for key in keys:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def with_tool_choice(options: Options, mode: str | None, name: str | None = None) -> Options:
    if name or mode in ("required", "any"):
        return options._replace(tool_choice="required", chosen_tool=name)
    return options._replace(tool_choice="none") if mode == "none" else options


def with_reply_format(options: Options, kind: str | None, schema: Json | None) -> Options:
    if kind == "json_schema" and schema is not None:
        return options._replace(reply_schema=schema)
    return options._replace(json_reply=kind in ("json_object", "json_schema"))

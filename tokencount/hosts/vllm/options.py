"""A request's options as vLLM reads them: template variables, with no effort mapped to another."""

from tokencount.conversation import Json, Note, Options
from tokencount.dialects.base import nested
from tokencount.formats.switches import CONVENTIONAL_CHOICES, EFFORTS, Choices, is_one_of
from tokencount.hosts.vllm.renderers import Renderer
from tokencount.hosts.vllm.rules import Reading, refuse_if

_EFFORT_FIELDS = {
    "chat": ("reasoning_effort",),
    "anthropic": ("output_config", "effort"),
    "responses": ("reasoning", "effort"),
}
_ANTHROPIC_EFFORTS = ("low", "medium", "high", "xhigh", "max")
_UNFOLLOWED_FIELDS = ("chat_template", "add_special_tokens", "truncate_prompt_tokens")


def read_options(reading: Reading, choices: Choices, renderer: Renderer) -> Options:
    conversation, body = reading.conversation, reading.conversation.sent
    asked = conversation.ignored_options or conversation.options
    refuse_if(conversation.dialect == "responses" and isinstance(body.get("prompt"), dict))
    refuse_if(
        conversation.dialect == "chat" and nested(body, "tool_choice", "type") not in (None, "function")
    )
    if conversation.dialect != "anthropic" and asked.tool_choice == "required":
        names = [name for tool in conversation.all_tools for name in (tool.name, tool.sent.get("name"))]
        refuse_if(not names or (asked.chosen_tool and asked.chosen_tool not in names))
    if (
        conversation.has_malformed_option
        or (conversation.dialect == "anthropic" and body.get("thinking") == {"type": "enabled"})  # No budget.
        or any(body.get(field) for field in _UNFOLLOWED_FIELDS)
        or (body.get("documents") and reading.habits.shows_documents)
    ):
        reading.notes.add(Note.ESTIMATED_HOST)

    switches = _switches(reading, asked, choices)
    if effort := _effort(reading, renderer):
        switches["reasoning_effort"] = effort
        if "enable_thinking" not in asked.switches:
            switches["enable_thinking"] = effort != "none"
    adds_reply_prefix, continues = asked.adds_reply_prefix, asked.continues_last_message
    refuse_if(continues and body.get("add_generation_prompt") is True)
    if conversation.dialect == "responses" and isinstance(body.get("input"), list):
        last: Json = next(
            (item for item in reversed(body["input"]) if item.get("type") != "additional_tools"), {}
        )
        is_unfinished = last.get("status") in ("in_progress", "incomplete")
        continues = is_unfinished and last.get("type", "message") in ("message", "reasoning")
        adds_reply_prefix &= not continues
    return asked._replace(
        thinking=None,
        effort=None,
        switches=switches,
        adds_reply_prefix=adds_reply_prefix,
        continues_last_message=continues,
    )


def _effort(reading: Reading, renderer: Renderer) -> str | None:
    body, dialect = reading.conversation.sent, reading.conversation.dialect
    if dialect == "anthropic" and nested(body, "thinking", "type") in ("disabled", "between_tools"):
        return renderer.effort_for_no_thinking
    effort = nested(body, *_EFFORT_FIELDS[dialect])
    if effort in (_ANTHROPIC_EFFORTS if dialect == "anthropic" else EFFORTS):
        return str(effort)
    if effort is not None:
        reading.notes.add(Note.ESTIMATED_HOST)
    return None


def _switches(reading: Reading, asked: Options, choices: Choices) -> Json:
    switches = {}
    for name, value in asked.switches.items():
        values = [*choices.get(name, ()), *CONVENTIONAL_CHOICES.get(name, ())]
        if is_one_of([*values, *EFFORTS] if name.endswith("_effort") and "low" in values else values, value):
            switches[name] = value
        elif value is not None:
            reading.notes.add(Note.ESTIMATED_HOST)
    return switches

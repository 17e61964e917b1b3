"""The format of any model that has a Jinja chat template."""

import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import dropwhile
from typing import Any

from tokencount.conversation import Call, Conversation, Json, Message, Note, Switches
from tokencount.errors import UncountableError
from tokencount.formats import Format, Prompt, Source
from tokencount.formats.budget import OverBudgetError, size_of
from tokencount.formats.continuing import continued
from tokencount.formats.sandbox import ChatTemplate
from tokencount.formats.traits import (
    Outline,
    Render,
    Traits,
    find_traits,
    name_results,
    reasoning_fields,
    text_parts,
)
from tokencount.formats.turns import definitions

_SECONDS_TO_SEARCH = 0.2  # For the place of a refusal, which must cost little more than a count.
_GIVEN_VARIABLES = frozenset({"messages", "tools", "documents", "add_generation_prompt"})


class JinjaFormat(Format):
    def __init__(self, template: ChatTemplate, special_tokens: Mapping[str, Any], switches: Switches) -> None:
        if not template.variables:
            raise ValueError("it does not show a user's message")
        self.template = template
        self.special_tokens = special_tokens
        found = _traits_by_tools(partial(self._render, switches=switches))
        self._needs_tools = False not in found
        self.traits = found.get(True) or found[False]
        self._traits_without_tools = found.get(False, self.traits)
        self.expands_references = self.traits.expands_references
        self.variables = template.variables - _GIVEN_VARIABLES

    @classmethod
    def load(cls, source: Source) -> Format:
        default, *for_tools = (
            cls(ChatTemplate(source.templates[name]), source.special_tokens, source.switches)
            for name in ("default", "tool_use")
            if name in source.templates
        )
        return TemplatePair(default, *for_tools) if for_tools else default

    def render(self, conversation: Conversation, switches: Switches) -> Prompt:
        if conversation.options.continues_last_message:
            return continued(partial(self.render, switches=switches), conversation)
        switches = {**switches, "add_generation_prompt": conversation.options.adds_reply_prefix}
        tools = definitions(conversation.tools) or None
        traits = self.traits_for(tools)
        turns: Sequence[Message] = conversation.messages
        if not traits.keeps_later_system:
            turns = _with_one_system_message(turns, traits)
        if self.expands_references and not tools:
            turns = [turn._replace(only_references=False) if turn.only_references else turn for turn in turns]
        messages = [_message(turn, traits) for turn in turns]
        if traits.looks_up_result_names:
            name_results(messages)
        render = partial(self._render, switches=switches, input_size=partial(size_of, conversation))
        started = time.thread_time()
        try:
            text = render(messages, tools)
        except OverBudgetError as error:
            raise UncountableError(f"the model's chat template was stopped: {error}") from None
        except Exception as error:
            if self._needs_tools and not tools:
                raise UncountableError(f"tools: the model's chat template needs some: {error}") from None
            first, last = _refused_among(render, messages, tools, error, time.thread_time() - started)
            place = turns[first].path if first == last else f"{turns[first].path} to {turns[last].path}"
            if tools and _refuses(render, [{"role": "user", "content": "Hello."}], tools, error):
                place = "tools"
            raise UncountableError(f"{place}: the model's chat template refuses this: {error}") from None
        return Prompt([(text, True)], frozenset(self.losses(turns, tools)))

    def traits_for(self, tools: list[Json] | None) -> Traits:
        return self.traits if tools else self._traits_without_tools

    def tool_variables(self, tools: list[Json] | None) -> Json:
        return {"tools": tools}

    def _render(
        self,
        messages: list[Json],
        tools: list[Json] | None,
        switches: Switches,
        input_size: Callable[[], int] | None = None,
    ) -> str:
        return self.template.render(
            {
                **self.special_tokens,
                "add_generation_prompt": True,
                **switches,
                **self.tool_variables(tools),
                "messages": messages,
                "documents": None,
            },
            input_size,
        )

    def losses(self, turns: Sequence[Message], tools: list[Json] | None) -> Iterator[Note]:
        traits = self.traits_for(tools)
        last_role = next((turn.role for turn in reversed(turns) if turn.role != "system"), turns[0].role)
        outline = Outline(turns[0].role == "system", last_role)
        if outline in traits.outlines_losing_system:
            yield Note.OMITTED_BLOCK
        if tools and (
            outline in traits.outlines_losing_tools or turns[0].role in traits.first_roles_losing_tools
        ):
            yield Note.OMITTED_TOOL
        if _loses_text(turns, traits) or (turns[-1].calls and traits.loses_calls_in_last_turn):
            yield Note.OMITTED_BLOCK
        declared = {tool["function"]["name"] for tool in tools or ()}
        for turn in turns:
            if turn.only_references and traits.expands_references and not declared.issuperset(turn.texts):
                yield Note.OMITTED_TOOL
            if not turn.calls:
                continue
            if (
                traits.loses_calls
                or (traits.loses_parallel_calls and len(turn.calls) > 1)
                or (traits.loses_text_or_calls_together and turn.texts)
            ):
                yield Note.OMITTED_BLOCK
            for call in turn.calls:
                if call.arguments is None or (call.arguments and traits.shows_calls_without_arguments):
                    yield Note.OMITTED_ARGUMENTS


def _traits_by_tools(render: Render) -> dict[bool, Traits]:
    """By whether a request has tools: a template may lay the two out differently, or take only one."""
    found, refusals = {}, []
    for has_tools in False, True:
        try:
            found[has_tools] = find_traits(render, has_tools)
        except Exception as error:
            refusals.append(error)
    if not found:
        raise refusals[0]
    return found


def _message(turn: Message, traits: Traits) -> Json:
    message: Json = {"role": turn.role}
    if turn.texts or turn.images or turn.role != "assistant":
        message["content"] = _content(turn, traits)
    elif turn.calls:
        message |= traits.blank_beside_calls
    elif traits.blank_beside_calls:
        message["content"] = ""  # Null is for calls alone: a template that wants it there may print it here.
    if turn.calls:
        message["tool_calls"] = [_call(call, traits) for call in turn.calls]
    if turn.reasoning is not None:
        message |= reasoning_fields(turn.reasoning)
    if turn.call_id is not None:
        message["tool_call_id"] = turn.call_id
    if turn.name is not None:
        message["name"] = turn.name
    return message


def _content(turn: Message, traits: Traits) -> str | list[Json]:
    if turn.only_references and traits.expands_references:
        return [{"type": "tool_reference", "name": name} for name in turn.texts]
    if len(turn.texts) > 1 and turn.role != "tool" and turn.role in traits.roles_with_parts:
        return text_parts(turn.texts)
    text = "\n".join(turn.texts)
    return text_parts([text]) if turn.role in traits.roles_needing_parts else text


def _call(call: Call, traits: Traits) -> Json:
    arguments = _arguments_text(call) if traits.wants_string_arguments else call.arguments or {}
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}


def _arguments_text(call: Call) -> str:
    if call.arguments is not None and call.arguments_text and not call.arguments_text.isspace():
        return call.arguments_text
    return json.dumps(call.arguments or {}, ensure_ascii=False)


def _with_one_system_message(turns: Sequence[Message], traits: Traits) -> Sequence[Message]:
    later = [turn for turn in turns[1:] if turn.role == "system"]
    if not later:
        return turns
    leading = turns[0] if turns[0].role == "system" else Message(later[0].path, "system")
    separator = "" if "system" in traits.roles_with_parts else "\n"
    appended = "".join(separator.join(turn.texts) for turn in later)
    *kept, last = leading.texts or ("",)
    others = [turn for turn in turns if turn.role != "system"]
    return [leading._replace(texts=(*kept, last + appended)), *others]


def _loses_text(turns: Sequence[Message], traits: Traits) -> bool:
    """Whether the template drops what a user, an assistant or a tool said."""
    if turns[-1].role == "user":
        if traits.loses_last_user_turn:
            return True
        turns = turns[:-1]
    if traits.lost_roles and any(turn.role in traits.lost_roles for turn in turns):
        return True
    if traits.loses_text_beside_calls_once_answered:
        replies = (turn for turn in reversed(turns) if turn.role == "assistant")
        return any(turn.texts and turn.calls for turn in dropwhile(lambda turn: turn.calls, replies))
    return False


def _refused_among(
    render: Render, messages: list[Json], tools: list[Json] | None, error: Exception, seconds_each: float
) -> tuple[int, int]:
    """Templates say why but not where, so narrow down the shortest conversation that fails the same way."""
    first, last = 0, len(messages) - 1
    deadline = time.thread_time() + _SECONDS_TO_SEARCH
    while first < last and time.thread_time() + seconds_each < deadline:
        middle = (first + last) // 2
        is_refused = _refuses(render, messages[: middle + 1], tools, error)
        first, last = (first, middle) if is_refused else (middle + 1, last)
    return first, last


def _refuses(render: Render, messages: list[Json], tools: list[Json] | None, error: Exception) -> bool:
    try:
        render(messages, tools)
    except Exception as other:
        return str(other) == str(error)
    return False


class TemplatePair(Format):
    """A model that has a second template, named `tool_use`, for requests with tools."""

    def __init__(self, default: JinjaFormat, tool_use: JinjaFormat) -> None:
        self._default = default
        self._tool_use = tool_use
        self.expands_references = tool_use.expands_references
        self.variables = default.variables

    def render(self, conversation: Conversation, switches: Switches) -> Prompt:
        return self.for_tools(bool(definitions(conversation.tools))).render(conversation, switches)

    def for_tools(self, has_tools: bool) -> Format:
        return self._tool_use if has_tools else self._default

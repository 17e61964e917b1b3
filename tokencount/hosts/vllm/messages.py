"""The messages that vLLM hands to a renderer. It turns the other dialects into Chat Completions first."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from tokencount import limits
from tokencount.conversation import Call, Json, Message, Note, Reference, Tool
from tokencount.dialects.base import nested
from tokencount.dialects.parts import BILLING_PREFIX
from tokencount.dialects.strict_json import parse_arguments
from tokencount.hosts.vllm.rules import Reading, RefusedError, refuse_if
from tokencount.hosts.vllm.tools import FLAGS, SEARCH_TOOL, responses_function

# A message, and its content as a Chat message would have it.
Converted = tuple[Message, str | list[Any] | None]

_TEXT_KEYS = {
    "text": "text",
    "input_text": "text",
    "output_text": "text",
    "refusal": "refusal",
    "thinking": "thinking",
}
_ENDLESS_BILLING = re.compile(f"{BILLING_PREFIX}.*")
_IMAGE_PARTS = ("image_url", "input_image")
_ANTHROPIC_BLOCKS = (
    "text",
    "image",
    "tool_use",
    "tool_result",
    "tool_reference",
    "thinking",
    "redacted_thinking",
)


def arranged_messages(reading: Reading, tools: tuple[Tool, ...]) -> tuple[Message, ...]:
    """Each message keeps its own path. Those that vLLM merges have `continues_turn`."""
    convert = {"chat": _of_chat, "anthropic": _of_anthropic, "responses": _of_responses}
    converted = convert[reading.conversation.dialect](reading, tools)
    messages = tuple(_with_texts(reading, message, content) for message, content in converted)
    refuse_if(not messages)
    if any(call.arguments is None for message in messages for call in message.calls):
        reading.notes.add(Note.OMITTED_ARGUMENTS)
    return messages


def whole_turns(messages: Iterable[Message]) -> tuple[Message, ...]:
    groups: list[list[Message]] = []
    for message in messages:
        if not message.continues_turn:
            groups.append([])
        groups[-1].append(message)
    return tuple(group[0] if len(group) == 1 else _merged(group) for group in groups)


def _merged(group: list[Message]) -> Message:
    texts = [text for message in group for text in message.texts]
    return group[0]._replace(
        texts=("".join(texts),) if texts else (),
        reasoning=next((message.reasoning for message in group if message.reasoning is not None), None),
        calls=tuple(call for message in group for call in message.calls),
    )


def _with_texts(reading: Reading, message: Message, content: str | list[Any] | None) -> Message:
    is_raw = reading.habits.reads_raw_messages
    if not isinstance(content, list):
        content = [] if content is None or (is_raw and not content) else [content]
    strips_billing = message.role == "system" and message.sent.get("role") != "developer" and not is_raw
    texts = []
    for part in content:
        kind = "text" if isinstance(part, str) else part["type"]
        if kind in _IMAGE_PARTS:
            continue
        refuse_if(is_raw and kind not in ("text", "input_text"))
        text = (
            part
            if isinstance(part, str)
            else part.get("name" if kind == "tool_reference" else _TEXT_KEYS.get(kind))
        )
        refuse_if(not isinstance(text, str))
        if strips_billing and kind == "text" and text.startswith(BILLING_PREFIX):
            if rest := text.partition("\n")[2]:
                texts.append(rest)
        else:
            texts.append(Reference(text) if kind == "tool_reference" else text)
    return message._replace(texts=tuple(texts), only_references=False)


def _of_chat(reading: Reading, _: object) -> Iterator[Converted]:
    for message in reading.conversation.messages:
        sent, content = message.sent, message.sent.get("content")
        calls = sent.get("tool_calls") or ()
        refuse_if("task" in sent or not all(map(_is_whole_call, calls)) or _has_bare_strings(content))
        refuse_if(
            isinstance(content, list)
            and any("uuid" in part or part["type"] == "input_text" for part in content)
        )
        refuse_if(content == [] and reading.habits.reads_raw_messages)
        is_assistant, takes_refusal = (
            message.role == "assistant",
            not (content or reading.habits.reads_raw_messages),
        )
        if sent.get("refusal") and is_assistant and takes_refusal:
            content = sent["refusal"]
        elif sent.get("refusal"):
            reading.notes.add(Note.OMITTED_BLOCK)
        reasoning = sent.get("reasoning_content") if sent.get("reasoning") is None else sent["reasoning"]
        if (
            sent.get("function_call")
            or (not is_assistant and (calls or reasoning))
            or sent.get("reasoning_content") not in (None, "", reasoning)
        ):
            reading.notes.add(Note.OMITTED_BLOCK)
        if sent.get("audio") is not None:
            reading.notes.add(Note.OMITTED_AUDIO)
        if message.tools and sent["role"] != "developer":
            reading.notes.add(Note.OMITTED_TOOL)
        own_tools = message.tools if sent["role"] == "developer" else ()
        refuse_if(any(tool.sent.get("type", "function") != "function" for tool in own_tools))
        yield (
            message._replace(
                reasoning=reasoning if is_assistant else None,
                calls=message.calls[: len(calls)],
                tools=tuple(tool._replace(definition=dict(tool.sent)) for tool in own_tools),
                name=sent.get("name"),
                call_id=sent.get("tool_call_id") if sent["role"] == "tool" else None,
                tool_name=None,
            ),
            content,
        )


def _is_whole_call(call: Json) -> bool:
    return (
        call.get("type") == "function" and "id" in call and isinstance(call["function"].get("arguments"), str)
    )


def _has_bare_strings(content: object) -> bool:
    return isinstance(content, list) and any(isinstance(part, str) for part in content)


def _of_anthropic(reading: Reading, _: object) -> Iterator[Converted]:
    converted = [each for message in reading.conversation.messages for each in _of_turn(reading, message)]
    if reading.habits.merges_inline_system:
        systems = [each for each in converted if each[0].role == "system"]
        if systems and _ENDLESS_BILLING.fullmatch(str(systems[0][1])):
            # A billing line with no end runs on into what is merged after it.
            end = next(
                (place for place, (_, text) in enumerate(systems) if "\n" in str(text)), len(systems) - 1
            )
            systems[: end + 1] = [(systems[end][0], f"{BILLING_PREFIX}{systems[end][1]}")]
            reading.notes.update([Note.OMITTED_BLOCK] if end else [])
        for index, (message, text) in enumerate(systems):
            yield message._replace(continues_turn=index > 0), text
        converted = [each for each in converted if each[0].role != "system"]
    yield from converted


def _of_turn(reading: Reading, message: Message) -> Iterator[Converted]:
    content = message.sent.get("content")
    if message.role == "tool" and "role" not in message.sent:
        yield from _of_result(reading, message, content)
        return
    refuse_if(content is None or message.sent.get("role") in ("developer", "tool"))
    if isinstance(content, str):
        is_billing = content.startswith(BILLING_PREFIX) and message.path != "system"
        if message.role != "system" or (content and not is_billing):
            yield message, content
        return
    kinds = {block["type"] if isinstance(block, dict) else None for block in content or ()}
    may_change_tools = message.role == "system" and message.path != "system"
    refuse_if(
        kinds.difference(_ANTHROPIC_BLOCKS, ("tool_addition", "tool_removal") if may_change_tools else ())
    )
    refuse_if("tool_result" in kinds and message.role != "user")
    if "tool_reference" in kinds or (message.role != "assistant" and kinds & {"tool_use", "thinking"}):
        reading.notes.add(Note.OMITTED_BLOCK)
    texts = [block["text"] for block in content or () if block["type"] == "text" and block["text"]]
    if message.role == "system":
        if text := "".join(text for text in texts if not text.startswith(BILLING_PREFIX)):
            yield message, text
    elif texts or message.images or message.role == "assistant":
        yield message, texts


def _of_result(reading: Reading, message: Message, content: Any) -> Iterator[Converted]:
    """Its references, then its text. Its images follow as a user's turn."""
    message = message._replace(call_id=message.sent.get("tool_use_id") or "")
    if not isinstance(content, list):
        yield message, content or ""
        return
    refuse_if(_has_bare_strings(content))
    for kind in {block["type"] for block in content} - {"text", "image", "tool_reference"}:
        reading.notes.add(Note.OMITTED_DOCUMENT if kind == "document" else Note.OMITTED_BLOCK)
    text = "\n".join(block["text"] for block in content if block["type"] == "text")
    names = (
        block.get("tool_name") or block.get("name") for block in content if block["type"] == "tool_reference"
    )
    references = [{"type": "tool_reference", "name": name} for name in names if name]
    yield message._replace(images=()), [*references, *filter(None, [text])] if references else text
    if images := tuple(image for image in message.images if ".source." not in image.path):
        yield Message(message.path, "user", images=images), []


def _of_responses(reading: Reading, tools: tuple[Tool, ...]) -> Iterator[Converted]:
    """Assistant items make one turn, until a second message or a second reasoning starts another."""
    refuse_if(reading.conversation.sent.get("input") is None)
    declared = {tool.name for tool in tools}
    in_turn: set[str] | None = None
    for message in reading.conversation.messages:
        kind = message.sent.get("type") or "message"
        if kind == "additional_tools" or (message.path == "instructions" and not message.texts):
            continue
        message, content = _of_item(reading, message, kind, declared)
        continues = in_turn is not None and message.role == "assistant" and kind not in in_turn
        if message.role != "assistant":
            in_turn = None
        else:
            in_turn = (in_turn or set() if continues else set()) | ({kind} & {"message", "reasoning"})
        yield message._replace(continues_turn=continues), content


def _of_item(reading: Reading, message: Message, kind: str, declared: set[str]) -> Converted:
    item = message.sent
    refuse_if(
        kind == "message" and "role" not in item and message.path.startswith("input[")
    )  # A stored item.
    match kind:
        case "message" if item.get("role") == "assistant":
            return message._replace(images=()), _first_text(reading, item.get("content"))
        case "message" if _is_input(item.get("content")):
            return message, item["content"]
        case "reasoning" if not item.get("encrypted_content"):
            refuse_if(
                isinstance(item.get("content"), str)
                or any(nested(part, "type") != "reasoning_text" for part in item.get("content") or ())
            )
            return message._replace(
                reasoning=_first_text(reading, item.get("content") or item.get("summary"))
            ), None
        case "function_call" if item.get("call_id") is not None and isinstance(item.get("arguments"), str):
            return message, None
        case "custom_tool_call" if item.get("call_id") is not None:  # Its namespace is not looked at.
            return message._replace(calls=(message.calls[0]._replace(name=item["name"]),)), None
        case "function_call_output" | "custom_tool_call_output" if item.get("call_id") is not None:
            is_custom_list = kind == "custom_tool_call_output" and isinstance(item.get("output"), list)
            refuse_if(
                not _is_input(item.get("output")) or (is_custom_list and reading.habits.reads_raw_messages)
            )
            return message, item.get("output")
        case "tool_search_call" if isinstance(item.get("call_id"), str):
            arguments = item.get("arguments") or {}
            parsed = parse_arguments(arguments)[0] if isinstance(arguments, str) else arguments
            call = Call(item["call_id"], SEARCH_TOOL, parsed if isinstance(parsed, dict) else None)
            return message._replace(calls=(call,)), None
        case "tool_search_output" if isinstance(item.get("call_id"), str) and isinstance(
            item.get("tools"), list
        ):
            return message._replace(role="tool", call_id=item["call_id"]), _found_tools(
                reading, item["tools"], declared
            )
    raise RefusedError


def _is_input(content: object) -> bool:
    if isinstance(content, list):
        return all(isinstance(part, dict) and part["type"].startswith("input_") for part in content)
    return content is not None


def _first_text(reading: Reading, content: Any) -> str:
    if not isinstance(content, list):
        return content or ""
    if not content:
        return ""
    first, *others = content
    refuse_if(not isinstance(first, dict) or not isinstance(first.get("text"), str))
    if any(not isinstance(part, dict) or part.get("text") != "" for part in others):
        reading.notes.add(Note.OMITTED_BLOCK)
    return str(first["text"])


def _found_tools(reading: Reading, found: list[Any], declared: set[str]) -> str | list[Json]:
    """References, if the template can expand them all, and otherwise a line of JSON for each."""
    loaded = [function for tool in found for function in _functions_in(tool, reading.tally)]
    functions = list(filter(None, loaded))
    if len(functions) < len(loaded):
        reading.notes.add(Note.OMITTED_TOOL)
    if reading.habits.shows_references and functions and all(each["name"] in declared for each in functions):
        return [{"type": "tool_reference", "name": function["name"]} for function in functions]
    return "\n".join(map(_as_line, functions))


def _as_line(function: Json) -> str:
    first = {"name": None, "parameters": None, "type": "function", "description": None}
    shown = {
        key: value for key, value in (first | function).items() if value is not None and key not in FLAGS
    }
    return json.dumps(shown, ensure_ascii=False)


def _functions_in(tool: Any, tally: limits.Tally) -> Iterator[Json | None]:
    match tool:
        case {"type": "namespace", "name": str(namespace), "tools": list(members)}:
            tally.add(limits.NAMESPACE_CHARACTERS, len(namespace) * len(members))
            yield from (responses_function(member, namespace) for member in members)
        case {"type": "function" | "custom", "name": str()}:
            yield responses_function(tool, None)
        case {"type": "function" | "custom" | "namespace"}:
            raise RefusedError
        case _:
            yield None

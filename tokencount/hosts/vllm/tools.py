"""The tools that vLLM declares. Its fixed strings are those of its `tool_parsers/utils.py`."""

from collections.abc import Iterable, Iterator

from tokencount.conversation import Json, Note, Sent, Tool
from tokencount.dialects.base import nested
from tokencount.hosts.vllm.rules import Reading, RefusedError, refuse_if

FLAGS = ("strict", "defer_loading")
SEARCH_TOOL = "tool_search"
_SEARCH_DESCRIPTION = "Search for tools that are not loaded yet and load the matching ones."
_SEARCH_PARAMETERS = {
    "type": "object",
    "properties": {"query": {"type": "string", "description": "What to search the available tools for."}},
    "required": ["query"],
}
_CUSTOM_PARAMETERS = {
    "type": "object",
    "properties": {"input": {"type": "string", "description": "The freeform text payload for this tool."}},
    "required": ["input"],
    "additionalProperties": False,
}


def arranged_tools(reading: Reading) -> tuple[Tool, ...]:
    read = {"chat": _of_chat, "anthropic": _of_anthropic, "responses": _of_responses}
    return tuple(read[reading.conversation.dialect](reading))


def responses_function(tool: Sent, namespace: str | None) -> Json | None:
    """A Responses tool as a function, or None if vLLM shows the model nothing of it."""
    match tool:
        case {"type": "function", "name": str(name)}:
            return {**tool, "name": f"{namespace}__{name}" if namespace else name}
        case {"type": "custom", "name": str(name)} if not namespace:
            return {"name": name, "description": tool.get("description"), "parameters": _CUSTOM_PARAMETERS}
        case {"type": "tool_search", "execution": "client"} if not namespace:
            description, parameters = tool.get("description"), tool.get("parameters")
            return {
                "name": SEARCH_TOOL,
                "description": description or _SEARCH_DESCRIPTION,
                "parameters": parameters or _SEARCH_PARAMETERS,
            }
    return None


def _declared(tool: Tool, function: Sent, defer_loading: object = None) -> Tool:
    """Name, description and parameters in that order, null if missing, and then the flags that were sent."""
    shown = {key: function.get(key) for key in ("name", "description", "parameters")}
    shown |= {flag: function[flag] for flag in FLAGS if function.get(flag) is not None}
    refuse_if(
        not isinstance(shown["description"], str | None) or not isinstance(shown["parameters"], dict | None)
    )
    definition: Json = {"type": "function", "function": shown}
    if defer_loading is not None:
        refuse_if(not isinstance(defer_loading, bool))
        shown.setdefault("defer_loading", defer_loading)
        definition["defer_loading"] = defer_loading
    return tool._replace(name=function["name"], definition=definition)


def _of_chat(reading: Reading) -> Iterator[Tool]:
    if reading.conversation.sent.get("web_search_options") is not None:
        reading.notes.add(Note.OMITTED_TOOL)
    for tool in reading.conversation.tools:
        if tool.path.startswith("functions"):
            reading.notes.add(Note.OMITTED_TOOL)
        else:
            refuse_if(tool.sent.get("type", "function") != "function")
            yield _declared(tool, tool.sent["function"], tool.sent.get("defer_loading"))


def _of_anthropic(reading: Reading) -> Iterator[Tool]:
    if reading.conversation.sent.get("mcp_servers"):
        reading.notes.add(Note.OMITTED_TOOL)
    changes = list(_tool_changes(reading))
    for tool in _changed(reading.conversation.tools, changes) if changes else reading.conversation.tools:
        schema = tool.sent.get("input_schema")
        refuse_if(tool.sent.get("type") not in (None, "custom") or not isinstance(schema, dict))
        typed = schema if "type" in schema else schema | {"type": "object"}  # type: ignore[operator]
        yield _declared(tool, {**tool.sent, "parameters": typed})


def _tool_changes(reading: Reading) -> Iterator[tuple[str, Json]]:
    for message in reading.conversation.messages:
        if (
            message.role == "system"
            and message.path != "system"
            and isinstance(message.sent.get("content"), list)
        ):
            for index, block in enumerate(message.sent["content"]):
                if isinstance(block, dict) and block["type"] in ("tool_addition", "tool_removal"):
                    yield f"{message.path}.content[{index}]", block


def _changed(tools: Iterable[Tool], changes: list[tuple[str, Json]]) -> list[Tool]:
    """A tool that is removed and added again has its first place."""
    named = {tool.name: tool for tool in tools}
    removed: set[str] = set()
    for path, block in changes:
        is_added, name = block["type"] == "tool_addition", ""
        match block.get("tool"):
            case {"type": "tool_definition", "definition": {"name": str(name)} as definition} if is_added:
                named[name] = Tool(path, name, None, definition)
            case {"type": "tool_reference", "name": str(name)} if name in named:
                if is_added:
                    named[name] = named[name]._replace(sent={**named[name].sent, "defer_loading": None})
            case _:
                raise RefusedError
        (removed.discard if is_added else removed.add)(name)
    return [tool for name, tool in named.items() if name not in removed]


def _of_responses(reading: Reading) -> Iterator[Tool]:
    sent = reading.conversation.sent.get("tools") or ()
    refuse_if(any(tool["type"] == "namespace" and tool.get("description") is None for tool in sent))
    for tool in _with_added(reading.conversation.all_tools):
        refuse_if(tool.sent.get("type") == "namespace")  # A malformed one.
        refuse_if(tool.sent.get("type") == "custom" and nested(tool.sent, "format", "type") == "grammar")
        if function := responses_function(tool.sent, tool.namespace):
            yield _declared(tool, function)
        else:
            reading.notes.add(Note.OMITTED_TOOL)


def _with_added(tools: list[Tool]) -> list[Tool]:
    """A tool that an item adds replaces one of its name, or else joins its namespace or the list's end."""
    groups: dict[str, list[Tool]] = {}  # A tool alone, or the members of one namespace.
    homes: dict[object, str] = {}
    places: dict[object, tuple[str, int]] = {}
    for tool in tools:
        own_group, is_added = (
            tool.path.rpartition(".tools[")[0] if tool.namespace else tool.path,
            tool.path.startswith("input"),
        )
        key = (tool.sent.get("type"), tool.name) if isinstance(tool.sent.get("name"), str) else tool.path
        if is_added and key in places:
            group, place = places[key]
            groups[group][place] = tool
            continue
        home = homes.setdefault(tool.namespace, own_group) if tool.namespace else own_group
        group = home if is_added else own_group
        places.setdefault(key, (group, len(groups.setdefault(group, []))))
        groups[group].append(tool)
    return [tool for group in groups.values() for tool in group]

"""Bodies that are almost right: a valid one with some of its values replaced, and odd tool schemas."""

import copy

from hypothesis import strategies as st

from tests.support.api import ANTHROPIC, CHAT, RESPONSES, image_block, image_bytes, image_part, text, user
from tests.support.conversations import talks

WORDS = [
    *("type", "role", "content", "text", "name", "id", "function", "arguments", "input", "output", "source"),
    *("data", "url", "image_url", "image", "input_image", "document", "search_result", "tool_reference"),
    *("tool_use", "tool_result", "thinking", "compaction", "custom", "tools", "tool_calls", "function_call"),
    *(
        "system",
        "developer",
        "user",
        "assistant",
        "tool",
        "message",
        "reasoning",
        "additional_tools",
        "base64",
    ),
    *("tool_name", "tool_call_id", "call_id", "refusal", "summary", "custom_tool_call", "defer_loading"),
    *(
        "tool_choice",
        "reasoning_effort",
        "response_format",
        "chat_template_kwargs",
        "enable_thinking",
        "none",
    ),
    *(
        "json_schema",
        "schema",
        "format",
        "output_config",
        "effort",
        "required",
        "pieces",
        "prompt",
        "requests",
    ),
    *(
        "",
        " ",
        "\ud83d",
        "{",
        "[]",
        '{"a":"\\ud83d"}',
        '{"a": 1e999}',
        "data:,",
        "data:;base64,A",
        "'ſ",
        "\x00",
    ),
]
SCHEMA_WORDS = [
    *("type", "properties", "items", "required", "additionalProperties", "anyOf", "oneOf", "enum", "$ref"),
    *("$defs", "default", "description", "minimum", "maxLength", "pattern", "minItems", "object", "array"),
    *("string", "integer", "number", "boolean", "null", "#", "#/$defs/type", "#/$defs/none", "a\nb", ""),
]


def json_values(words):
    word = st.sampled_from(words)
    scalars = st.sampled_from([None, True, False, 0, -1, 1.5, 2**70, 10**400]) | word
    return st.recursive(
        scalars,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(word, inner, max_size=4),
        max_leaves=10,
    )


odd_schemas = st.dictionaries(st.sampled_from(SCHEMA_WORDS), json_values(SCHEMA_WORDS), max_size=5).flatmap(
    lambda odd: st.sampled_from([odd, {"type": "object", "properties": {"p": odd}, "$defs": {"type": odd}}])
)

_PICTURE = image_bytes(30, 30)
_DOCUMENT = {"type": "document", "title": "T", "source": {"type": "content", "content": [text("a")]}}
_RARE = {
    CHAT: ("messages", user([image_part(_PICTURE), {"type": "refusal", "refusal": "No."}], name="Ana")),
    ANTHROPIC: ("messages", user([image_block(_PICTURE), _DOCUMENT, {"type": "compaction", "content": "b"}])),
    RESPONSES: ("input", {"type": "custom_tool_call", "call_id": "c", "name": "run", "input": "ls"}),
}


@st.composite
def damaged_bodies(draw, with_surrogates=True):
    """A path, and a body with no model."""
    path = draw(st.sampled_from(list(_RARE)))
    body = draw(talks()).bodies()[path]
    key, rare = _RARE[path]
    body[key].append(rare)
    body = copy.deepcopy(body)
    words = [word for word in WORDS if with_surrogates or word != "\ud83d"]
    for _ in range(draw(st.integers(0, 3))):
        place = draw(st.sampled_from(list(_containers(body))))
        value = draw(json_values(words))
        if isinstance(place, list):
            place.insert(draw(st.integers(0, len(place))), value)
        else:
            place[draw(st.sampled_from(list(place) or words) | st.sampled_from(words))] = value
    return path, body


def _containers(value):
    if isinstance(value, dict | list):
        yield value
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _containers(inner)

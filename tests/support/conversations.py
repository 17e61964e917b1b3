"""Generated conversations, and each written in the three dialects."""

import json
from dataclasses import dataclass, field

from hypothesis import strategies as st

from tests.support.api import ANTHROPIC, CHAT, RESPONSES, assistant, call, result, system, text, tool, user

FRAGMENTS = [
    *(
        "Hello",
        " world",
        "don't",
        "I'LL",
        "HTTPServer",
        "12345",
        "3.14",
        "x_y",
        "->",
        '"',
        "\\",
        "{}",
        "<b>",
        "&",
    ),
    *(" ", "   ", "\t", "\n", "\n\n", "\r\n", "\u00a0", "\u3000", "\u200d", "e\u0301", "é", "ﬁ", "İ", "ß"),
    *("绿茶", "。", "ひらがな", "한국어", "Привет", "مرحبا", "नमस्ते", "👩🏽‍🔧", "<think>", "</think>"),
]
awkward_texts = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=4), max_size=30).map("".join)
words = st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=8).map("".join)
names = st.sampled_from(["find", "read_file", "Bash", "mcp__db__query"])
keys = st.sampled_from(["q", "path", "z", "a", "名", "default"])
values = st.recursive(
    st.none() | st.booleans() | st.integers(-(10**6), 10**6) | st.sampled_from([0.5, 1.0, 1e-7]) | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=5,
)
properties = st.fixed_dictionaries(
    {"type": st.sampled_from(["string", "integer", "boolean", "array", "object"])},
    optional={"description": words, "default": values},
)
schemas = st.fixed_dictionaries(
    {"type": st.just("object"), "properties": st.dictionaries(keys, properties, max_size=3)}
)
functions = st.builds(lambda *fields: tool(*fields)["function"], names, words, schemas)


@dataclass
class Step:
    """An assistant's turn, with the results of its calls."""

    reasoning: str | None
    said: str | None
    calls: list = field(default_factory=list)  # Of (id, name, arguments, result).


@dataclass
class Talk:
    system: str | None
    functions: list
    turns: list  # A user's texts, or a Step.

    def chat(self):
        messages = [system(self.system)] if self.system else []
        for turn in self.turns:
            if isinstance(turn, list):
                messages.append(user(turn[0] if len(turn) == 1 else [text(each) for each in turn]))
                continue
            message = assistant(turn.said)
            if turn.reasoning:
                message["reasoning_content"] = turn.reasoning
            if turn.calls:
                message["tool_calls"] = [call(_dumps(args), id_, name) for id_, name, args, _ in turn.calls]
            messages += [message, *(result(found, id_) for id_, _, _, found in turn.calls)]
        return {"messages": messages, "tools": [{"type": "function", "function": f} for f in self.functions]}

    def anthropic(self):
        messages = []
        for turn in self.turns:
            if isinstance(turn, list):
                messages.append(user([text(each) for each in turn]))
                continue
            blocks = [{"type": "thinking", "thinking": turn.reasoning}] if turn.reasoning else []
            blocks += [text(turn.said)] if turn.said else []
            blocks += [
                {"type": "tool_use", "id": i, "name": n, "input": args} for i, n, args, _ in turn.calls
            ]
            results = [{"type": "tool_result", "tool_use_id": i, "content": r} for i, _, _, r in turn.calls]
            messages += [assistant(blocks), *([user(results)] if results else [])]
        tools = [
            {"name": f["name"], "description": f["description"], "input_schema": f["parameters"]}
            for f in self.functions
        ]
        return {"system": self.system, "messages": messages, "tools": tools}

    def responses(self):
        items = []
        for turn in self.turns:
            if isinstance(turn, list):
                items.append(user([{"type": "input_text", "text": each} for each in turn]))
                continue
            if turn.reasoning:
                items.append(
                    {"type": "reasoning", "summary": [{"type": "summary_text", "text": turn.reasoning}]}
                )
            if turn.said:
                items.append(assistant([{"type": "output_text", "text": turn.said}], type="message"))
            for id_, name, args, _ in turn.calls:
                items.append(
                    {"type": "function_call", "call_id": id_, "name": name, "arguments": _dumps(args)}
                )
            items += [
                {"type": "function_call_output", "call_id": i, "output": r} for i, _, _, r in turn.calls
            ]
        tools = [{"type": "function", **function} for function in self.functions]
        return {"instructions": self.system, "input": items, "tools": tools}

    def bodies(self):
        return {CHAT: self.chat(), ANTHROPIC: self.anthropic(), RESPONSES: self.responses()}


def _dumps(arguments):
    return json.dumps(arguments, ensure_ascii=False)


@st.composite
def talks(draw, most_parts=2):
    """Each user turn is followed by tool steps, and then perhaps by a closing step with no call."""
    turns = []
    arguments = st.dictionaries(keys, values, max_size=3)
    for _ in range(draw(st.integers(1, 3))):
        turns.append(draw(st.lists(words, min_size=1, max_size=most_parts)))
        for _ in range(draw(st.integers(0, 2))):
            calls = draw(st.lists(st.tuples(names, arguments, words), min_size=1, max_size=2))
            calls = [(f"call{len(turns):03}{index:02}", *each) for index, each in enumerate(calls)]
            turns.append(Step(draw(st.none() | words), draw(st.none() | words), calls))
        if draw(st.booleans()):
            turns.append(Step(draw(st.none() | words), draw(words)))
    tools = draw(st.lists(functions, max_size=3, unique_by=lambda function: function["name"]))
    return Talk(draw(st.none() | words), tools, turns)

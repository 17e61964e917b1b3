"""Seeded requests in each dialect, as agents send them, with the oddities that hosts differ on."""

import json
import random

WORDS = [
    "tea",
    " kettle",
    "Boil",
    "茶",
    "café",
    "42",
    "\n",
    "\n\n",
    "  ",
    ".",
    '"',
    "{x}",
    "<think>",
    "</think>",
    "🍵",
]
BILLING = "x-anthropic-billing-header: cc_version=9;"
NAMES = ["brew", "pour", "weigh_leaves", "mcp__pot__heat"]


class Agent(random.Random):
    def request(self, dialect):
        return {"chat": self.chat, "anthropic": self.anthropic, "responses": self.responses}[dialect]()

    def chance(self, share):
        return self.random() < share

    def some(self, share, **fields):
        """Each of these fields, by this chance."""
        return {key: value for key, value in fields.items() if self.chance(share)}

    def several(self, make, least, most):
        return [make() for _ in range(self.randint(least, most))]

    def text(self):
        return "".join(self.choices(WORDS, k=self.randint(1, 8))) if self.chance(0.95) else ""

    def system_text(self):
        return (
            self.choice([BILLING, f"{BILLING}\n{self.text()}"]) if self.chance(0.1) else f"Be {self.text()}"
        )

    def content(self, kind="text", text=None):
        text = text or self.text
        return text() if self.chance(0.6) else self.several(lambda: {"type": kind, "text": text()}, 1, 3)

    def arguments(self):
        return self.some(
            0.5, q=self.text(), n=1.5, flags=[1, True, None], deep={"z": self.text(), "a": {}}, no=None
        )

    def argument_text(self):
        odd = self.choice(["", "[1]", '{"q": '])
        return odd if self.chance(0.05) else json.dumps(self.arguments(), separators=(",", ":"))

    def functions(self, schema_key, always=()):
        for name in self.sample(NAMES, self.choice([0, 1, 2, 4])):
            properties = {"q": {"type": "string", **self.some(0.5, description=self.text(), default=None)}}
            schema = {
                **self.some(0.8, type="object"),
                "properties": properties,
                **self.some(0.5, required=["q"]),
            }
            fields = self.some(0.85, description=self.text(), **{schema_key: schema})
            fields |= self.some(
                0.15, strict=self.chance(0.5), defer_loading=self.chance(0.5), cache_control={}
            )
            items = list({"name": name, **fields, **dict.fromkeys(always, schema)}.items())
            yield dict(self.sample(items, len(items)))

    def steps(self):
        """Roles in an order that an agent might reach, each call answered. A call is an id and a name."""
        for turn in range(self.randint(1, 3)):
            if self.chance(0.3):
                yield self.choice(["system", "developer"]), []
            yield "user", []
            for step in range(self.randint(0, 2)):
                calls = [(f"c{turn}{step}{index}", self.choice(NAMES)) for index in range(self.randint(0, 2))]
                yield "assistant", calls
                if calls:
                    yield "tool", self.sample(calls, len(calls))

    def switches(self):
        names = "enable_thinking", "thinking", "clear_thinking", "truncate_history_thinking"
        return self.some(
            0.15, chat_template_kwargs=self.some(0.4, **{name: self.chance(0.5) for name in names})
        )

    def effort(self):
        return self.choice(["none", "minimal", "low", "medium", "high", "xhigh", "max"])

    def chat(self):
        messages = []
        for role, calls in self.steps():
            if role == "tool":
                for call_id, name in calls:
                    result = {"role": role, "tool_call_id": call_id, "content": self.content()}
                    messages.append(result | self.some(0.2, name=name))
                continue
            message = {
                "role": role,
                "content": self.content(text=self.system_text if role == "system" else None),
            }
            if role == "developer":
                message["content"] = self.system_text()
                message |= self.some(0.1, tools=[{"type": "function", "function": {"name": "own"}}])
            if role == "assistant":
                message |= self.some(0.25, reasoning=self.text(), reasoning_content=self.text(), content=None)
                message |= self.some(0.05, refusal="No.", name="bot")
            if calls:
                called = ((id_, {"name": name, "arguments": self.argument_text()}) for id_, name in calls)
                message["tool_calls"] = [
                    {"id": id_, "type": "function", "function": each} for id_, each in called
                ]
            messages.append(message)
        tools = [{"type": "function", "function": each} for each in self.functions("parameters")]
        body = {"messages": messages, "tools": [tool | self.some(0.1, defer_loading=True) for tool in tools]}
        if messages[-1]["role"] == "assistant" and self.chance(0.3):
            body |= {"continue_final_message": True, "add_generation_prompt": False}
        return (
            body
            | self.switches()
            | self.some(0.15, reasoning_effort=self.effort(), add_generation_prompt=False)
        )

    def anthropic(self):
        messages, tools = [], list(self.functions("input_schema", always=["input_schema"]))
        for role, calls in self.steps():
            if role == "tool":
                blocks = [
                    {"type": "tool_result", "tool_use_id": id_, "content": self.result()} for id_, _ in calls
                ]
                messages.append({"role": "user", "content": blocks + self.several(self.block, 0, 1)})
            elif role == "assistant":
                blocks = self.several(
                    lambda: {"type": "thinking", "thinking": self.text(), "signature": "s"}, 0, 2
                )
                blocks += self.several(self.block, 0, 2)
                blocks += (
                    {"type": "tool_use", "id": id_, "name": name, "input": self.arguments()}
                    for id_, name in calls
                )
                messages.append({"role": role, "content": blocks})
            elif role == "developer" and tools:
                change = {"type": "tool_reference", "name": self.choice(tools)["name"]}
                block = {"type": self.choice(["tool_addition", "tool_removal"]), "tool": change}
                messages.append({"role": "system", "content": [block]})
            else:
                text = self.text if role == "user" else self.system_text
                messages.append(
                    {"role": "user" if role == "user" else "system", "content": self.content(text=text)}
                )
        thinking = self.choice(
            [{"type": "disabled"}, {"type": "adaptive"}, {"type": "enabled", "budget_tokens": 1024}]
        )
        body = {"messages": messages, "tools": tools, "max_tokens": 2000, **self.switches()}
        body |= self.some(
            0.2, thinking=thinking, output_config={"effort": self.choice(["low", "high", "max"])}
        )
        return body | self.some(0.6, system=self.content(text=self.system_text))

    def block(self):
        return {"type": "text", "text": self.text()}

    def result(self):
        if self.chance(0.9):
            return self.content()
        return [*self.several(self.block, 0, 1), {"type": "tool_reference", "tool_name": self.choice(NAMES)}]

    def responses(self):
        items = []
        for role, calls in self.steps():
            if role == "tool":
                items += (self.output(call_id, name) for call_id, name in calls)
            elif role == "assistant":
                items += self.several(lambda: self.choice([self.reasoning, self.reply])(), 0, 3)
                items += (self.call(call_id, name) for call_id, name in calls)
            elif self.chance(0.05):
                items.append(
                    {"type": "additional_tools", "role": "developer", "tools": self.responses_tools()}
                )
            else:
                text = self.text if role == "user" else self.system_text
                items.append(
                    {
                        "role": role,
                        "content": self.content("input_text", text),
                        **self.some(0.5, type="message"),
                    }
                )
        search = [{"type": "tool_search", "execution": "client"}] * self.chance(0.2)
        body = {"input": items, "tools": self.responses_tools() + search, **self.switches()}
        return (
            body
            | self.some(0.5, instructions=self.system_text())
            | self.some(0.2, reasoning={"effort": self.effort()})
        )

    def responses_tools(self):
        tools = [{"type": "function", **each} for each in self.functions("parameters")]
        if tools and self.chance(0.3):
            tools[-1] = {"type": "namespace", "name": "pot", "description": "A pot", "tools": [tools[-1]]}
        return tools + [{"type": "custom", "name": "patch", "description": self.text()}] * self.chance(0.15)

    def reasoning(self):
        key, kind = self.choice([("content", "reasoning_text"), ("summary", "summary_text")])
        parts = self.several(lambda: {"type": kind, "text": self.text()}, 0, 2)
        return {"type": "reasoning", "id": "r", "summary": [], key: parts}

    def reply(self):
        return {
            "role": "assistant",
            "content": self.content("output_text"),
            **self.some(0.1, status="incomplete"),
        }

    def call(self, call_id, name):
        if name == "pour":
            return {"type": "custom_tool_call", "call_id": call_id, "name": "patch", "input": self.text()}
        if name == "weigh_leaves":
            return {"type": "tool_search_call", "call_id": call_id, "arguments": self.arguments()}
        call = {"type": "function_call", "call_id": call_id, "name": name, "arguments": self.argument_text()}
        return call | self.some(0.3, namespace="pot")

    def output(self, call_id, name):
        if name == "weigh_leaves":
            return {"type": "tool_search_output", "call_id": call_id, "tools": self.responses_tools()}
        kind = "custom_tool_call_output" if name == "pour" else "function_call_output"
        return {"type": kind, "call_id": call_id, "output": self.content("input_text")}

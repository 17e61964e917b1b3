"""A request's messages in the units that may be dropped together. docs/actions.md gives the rules."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tokencount.conversation import Conversation, Message


class Result(NamedTuple):
    """A tool's result, and its place in the request's list."""

    item: int
    block: int | None  # Anthropic's are blocks of a user's message.
    key: str
    message: Message

    @property
    def path(self) -> str:
        return self.message.path + ("" if self.block is None else f".content[{self.block}]")

    @property
    def content(self) -> Any:
        return self.message.sent.get(self.key)


@dataclass(eq=False)
class Unit:
    items: list[int] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    has_step: bool = False
    must_stay: bool = False

    def take(self, item: int, messages: list[Message]) -> None:
        self.items.append(item)
        self.messages += messages

    def absorb(self, other: "Unit") -> None:
        """The other is left empty."""
        self.items += other.items
        self.messages += other.messages
        self.results = other.results + self.results
        self.must_stay |= other.must_stay
        other.items, other.messages, other.results = [], [], []


def units_of(conversation: Conversation, items: list[Any]) -> list[Unit]:
    """Oldest first. A message that is in none of them always stays."""
    units: list[Unit] = []
    callers: dict[str | None, Unit] = {}
    task = last = None  # The turn's user messages, and what took the item before.
    last_role = ""
    for item, messages in _by_item(conversation).items():
        role, declares_tools = _role(messages), any(map(_declares_tools, messages))
        if role in ("system", "user") and (declares_tools or (role == "system" and task is None)):
            continue
        if role == "user" and last_role != "user":
            _finish_turn(units, task)
            task = last = Unit()
        elif role == "tool":
            last = _answered_step(messages, callers, units) or _new_step(units)
            last.results += _results(conversation, item, items[item], messages)
        elif role == "assistant" and not (conversation.dialect == "responses" and last_role == "assistant"):
            last = _new_step(units)
        assert last is not None
        last.take(item, messages)
        last.must_stay |= declares_tools
        callers |= {call.id: last for message in messages for call in message.calls}
        last_role = last_role if role == "system" else role
    _finish_turn(units, task)
    for unit in filter(None, [*units[-1:], last]):  # The newest message may answer an old call.
        unit.must_stay = True
    return [unit for unit in units if unit.items]


def _by_item(conversation: Conversation) -> dict[int, list[Message]]:
    items = defaultdict(list)
    for message in conversation.messages:
        if index := message.path.partition("[")[2]:
            items[int(index[:-1])].append(message)
    return items


def _role(messages: list[Message]) -> str:
    """Of an item. A server tool's output, which no dialect reads, answers its call all the same."""
    if messages[-1].role != "assistant" and any(message.role == "tool" for message in messages):
        return "tool"
    return "tool" if str(messages[-1].sent.get("type")).endswith("_output") else messages[-1].role


def _declares_tools(message: Message) -> bool:
    content = message.sent.get("content")
    if message.role != "system" or not isinstance(content, list):
        return bool(message.tools)
    kinds = (block.get("type") for block in content if isinstance(block, dict))
    return bool(message.tools) or any(kind in ("tool_addition", "tool_removal") for kind in kinds)


def _new_step(units: list[Unit]) -> Unit:
    units.append(Unit(has_step=True))
    return units[-1]


def _answered_step(
    messages: list[Message], callers: dict[str | None, Unit], units: list[Unit]
) -> Unit | None:
    """The step of its call, however long ago that was, and otherwise the latest. Several become one."""
    steps = {callers[message.call_id]: None for message in messages if message.call_id in callers}
    if not steps:
        return units[-1] if units else None
    *earlier, step = sorted(steps, key=lambda step: step.items[0])
    for other in earlier:
        callers.update({call.id: step for message in other.messages for call in message.calls})
        step.absorb(other)
    return step


def _results(conversation: Conversation, item: int, sent: Any, messages: list[Message]) -> list[Result]:
    blocks = sent["content"] if isinstance(sent.get("content"), list) else ()
    places = {id(block): place for place, block in enumerate(blocks)}
    key = "output" if conversation.dialect == "responses" else "content"
    return [Result(item, places.get(id(each.sent)), key, each) for each in messages if each.role == "tool"]


def _finish_turn(units: list[Unit], task: Unit | None) -> None:
    """The task goes with its last step, so that it outlives the earlier ones."""
    if task is None:
        return
    if not units or units[-1].items[0] < task.items[0]:
        units.append(Unit())
    units[-1].absorb(task)

"""The published API's rules, which hold unless the operator names an engine."""

from functools import lru_cache

from tokencount.conversation import Call, Conversation, Message, Note, Options, Tool
from tokencount.errors import RequestError
from tokencount.formats import Prompt
from tokencount.formats.budget import check_prompt
from tokencount.formats.switches import set_switches, well_formed
from tokencount.formats.turns import normalise
from tokencount.hosts import Arrangement, Equipment, Host

# Whatever a thinking switch acts on: an earlier turn's reasoning, a tool loop, and the reply's start.
_PROBE_MESSAGES = (
    Message("", "system", ("Be brief.",)),
    Message("", "user", ("Hello.",)),
    Message("", "assistant", ("Yes?",), reasoning="A greeting."),
    Message("", "user", ("Look.",)),
    Message("", "assistant", reasoning="A task.", calls=(Call("call00001", "look", {}),)),
    Message("", "tool", ("Seen.",), call_id="call00001"),
)
_PROBE_TOOL = Tool("", "look", {"type": "function", "function": {"name": "look", "parameters": {}}})
_PROBES = (Conversation(_PROBE_MESSAGES[1:4]), Conversation(_PROBE_MESSAGES, (_PROBE_TOOL,)))


class Published(Host):
    def __init__(self, model: Equipment) -> None:
        super().__init__(model)
        self._is_idle = lru_cache(maxsize=256)(self._leaves_probes_alone)

    def lay_out(self, conversation: Conversation) -> Arrangement:
        prompt = self.render(conversation)
        notes = conversation.notes | prompt.notes
        if conversation.ignored_options and self._would_change(
            conversation, conversation.ignored_options, prompt
        ):
            notes |= {Note.IGNORED_OPTION}
        return Arrangement(prompt._replace(notes=notes), conversation, self)

    def render(self, conversation: Conversation) -> Prompt:
        switches = set_switches(self.model.choices, self.model.switches, conversation.options)
        turns = normalise(conversation, keep_message_tools=self.format.declares_tools_in_place)
        prompt = self.format.render(turns, switches) if turns.messages else Prompt([])
        check_prompt(prompt, turns)
        return prompt

    def _would_change(self, conversation: Conversation, options: Options, prompt: Prompt) -> bool:
        options = well_formed(self.model.choices, options)
        # Agents ask in every request for the thinking that is on anyway, which must not cost a rendering.
        only_thinking = Options(options.thinking, options.effort, options.switches)
        if options == only_thinking and self._is_idle(
            options.thinking, options.effort, *options.switches.items()
        ):
            return False
        try:
            return self.render(conversation._replace(options=options)).segments != prompt.segments
        except RequestError:
            return True

    def _leaves_probes_alone(
        self, thinking: str | None, effort: str | None, *switches: tuple[str, object]
    ) -> bool:
        options = Options(thinking, effort, dict(switches))  # type: ignore[arg-type]
        try:
            return all(
                self.render(probe) == self.render(probe._replace(options=options)) for probe in _PROBES
            )
        except RequestError:
            return False

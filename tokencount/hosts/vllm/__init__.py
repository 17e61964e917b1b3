"""vLLM 0.35's Python frontend with its default flags. docs/hosts.md lists its rules."""

from tokencount.conversation import Conversation, Note
from tokencount.errors import UncountableError
from tokencount.formats import Prompt
from tokencount.formats.budget import check_prompt
from tokencount.formats.switches import well_formed
from tokencount.hosts import Arrangement, Equipment, Host
from tokencount.hosts.published import Published
from tokencount.hosts.vllm.messages import arranged_messages, whole_turns
from tokencount.hosts.vllm.options import read_options
from tokencount.hosts.vllm.renderers import renderer_for
from tokencount.hosts.vllm.rules import Reading
from tokencount.hosts.vllm.tools import arranged_tools
from tokencount.limits import Tally


class Vllm(Host):
    reads_options_itself = True
    measures_images = False

    def __init__(self, model: Equipment) -> None:
        super().__init__(model)
        self._renderer = renderer_for(model)
        self._published = Published(model)

    def lay_out(self, conversation: Conversation) -> Arrangement:
        try:
            reading = Reading(
                conversation, self._renderer.habits, set(conversation.notes & {Note.OMITTED_FIELD}), Tally(0)
            )
            tools = arranged_tools(reading)
            messages = arranged_messages(reading, tools)
            options = read_options(reading, self.model.choices, self._renderer)
            arranged = conversation._replace(messages=messages, tools=tools, options=options)
            prompt = self.render(arranged)
        except UncountableError:
            return self._estimate(conversation)
        return Arrangement(prompt._replace(notes=prompt.notes | reading.notes), arranged, self)

    def render(self, conversation: Conversation) -> Prompt:
        prompt = self._renderer.render(conversation._replace(messages=whole_turns(conversation.messages)))
        check_prompt(prompt, conversation)
        return prompt

    def _estimate(self, conversation: Conversation) -> Arrangement:
        """By the published rules: with the request's options, unless the format refuses those too."""
        plain = conversation._replace(ignored_options=None, notes=conversation.notes | {Note.ESTIMATED_HOST})
        options = well_formed(self.model.choices, conversation.ignored_options or conversation.options)
        try:
            return self._published.lay_out(plain._replace(options=options))
        except UncountableError:
            return self._published.lay_out(plain)

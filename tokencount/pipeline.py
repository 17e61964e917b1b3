"""A loaded model as a format and an encoder, and the three steps from a request to its count."""

from dataclasses import dataclass
from typing import NamedTuple

from tokencount.conversation import Conversation, Json, Note, Switches
from tokencount.encoders.encoder import Encoder
from tokencount.errors import UncountableError
from tokencount.formats import Format, Prompt
from tokencount.formats.budget import check_prompt
from tokencount.formats.switches import Choices, set_switches
from tokencount.formats.turns import normalise
from tokencount.images.tokens import UNSEEN_IMAGE_TOKENS, image_tokens


class Counted(NamedTuple):
    model_id: str
    tokens: int
    notes: frozenset[Note]
    fell_back: bool  # From the fast encoder to the reference.

    def as_json(self) -> Json:
        return {"model": self.model_id, "tokens": self.tokens, "notes": sorted(self.notes)}


class Layout(NamedTuple):
    """What a request amounts to before encoding."""

    prompt: Prompt
    image_tokens: dict[str, int]  # By path.
    notes: frozenset[Note]


@dataclass(frozen=True)
class Pipeline:
    id: str
    context_window: int | None
    encoder: Encoder
    format: Format | None  # None for a model with no chat template, which counts only texts.
    choices: Choices
    switches: Switches

    def count(self, subject: str | Conversation) -> Counted:
        layout = self.lay_out(subject)
        tokens, fell_back = self.encoder.count(layout.prompt.segments)
        return Counted(self.id, tokens + sum(layout.image_tokens.values()), layout.notes, fell_back)

    def lay_out(self, subject: str | Conversation) -> Layout:
        if isinstance(subject, str):
            return Layout(Prompt([(subject, True)]), {}, frozenset())
        measured = {image.path: image_tokens(image) for image in subject.images}
        prompt = self.render(subject)
        notes = subject.notes | prompt.notes
        if None in measured.values():
            notes |= {Note.ESTIMATED_IMAGE}
        return Layout(prompt, {path: n or UNSEEN_IMAGE_TOKENS for path, n in measured.items()}, notes)

    def render(self, conversation: Conversation) -> Prompt:
        if self.format is None:
            raise UncountableError(f"{self.id} has no chat template, so it counts only `text`")
        switches = set_switches(self.choices, self.switches, conversation.options)
        turns = normalise(conversation, keep_message_tools=self.format.declares_tools_in_place)
        prompt = self.format.render(turns, switches) if turns.messages else Prompt([])
        check_prompt(prompt, turns)
        return prompt

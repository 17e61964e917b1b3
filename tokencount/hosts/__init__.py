"""A host is the rules by which one engine takes a conversation to a format."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

from tokencount.conversation import Conversation, Switches
from tokencount.encoders.encoder import Encoder
from tokencount.formats import Format, Prompt
from tokencount.formats.switches import Choices


class Equipment(NamedTuple):
    """What a host is given of a model."""

    format: Format
    encoder: Encoder
    choices: Choices
    switches: Switches  # The catalogue's.


class Arrangement(NamedTuple):
    """A prompt, with the host and the conversation from which it can be rendered again."""

    prompt: Prompt  # Its notes are all that the request gets, but for its images.
    conversation: Conversation
    host: "Host"


class Host(ABC):
    reads_options_itself: ClassVar[bool] = False  # Whatever the operator's setting says.
    measures_images: ClassVar[bool] = True  # The 28-pixel rule is its own.

    def __init__(self, model: Equipment) -> None:
        self.model = model
        self.format = model.format

    @abstractmethod
    def lay_out(self, conversation: Conversation) -> Arrangement:
        """From a conversation as its dialect read it."""

    @abstractmethod
    def render(self, conversation: Conversation) -> Prompt:
        """From the conversation of an arrangement, or one like it with other texts."""

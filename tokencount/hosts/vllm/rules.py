"""What the steps of this host share."""

from typing import NamedTuple

from tokencount.conversation import Conversation, Note
from tokencount.errors import UncountableError
from tokencount.limits import Tally


class RefusedError(UncountableError):
    """vLLM would refuse this request, or lay it out in a way that we do not follow."""


def refuse_if(condition: object) -> None:
    if condition:
        raise RefusedError


class Habits(NamedTuple):
    """How one of vLLM's renderers differs in what it takes from a request."""

    merges_inline_system: bool = False  # Anthropic's later system messages join the leading one.
    reads_raw_messages: bool = False  # It skips the step that cleans a Chat message's content.
    shows_references: bool = False
    shows_documents: bool = False


class Reading(NamedTuple):
    """One request, and the notes that gather while it is read."""

    conversation: Conversation
    habits: Habits
    notes: set[Note]
    tally: Tally  # Of what no dialect reads, and so has not limited.

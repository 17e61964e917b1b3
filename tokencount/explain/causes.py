"""Which part of a request each note concerns, and why."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from tokencount.conversation import Conversation, Json, Note
from tokencount.dialects.base import Dialect, nested
from tokencount.explain.culprits import Culprit, culprits, read_alone
from tokencount.explain.paths import call_paths
from tokencount.images.tokens import UNSEEN_IMAGE_TOKENS, image_tokens
from tokencount.pipeline import Layout, Pipeline

MAX_CAUSES = 20
_LONGEST_TYPE = 60

# Why a dialect notes a piece.
_OF_PIECES = {
    Note.OMITTED_DOCUMENT: "A PDF or other document that is not plain text is left out.",
    Note.OMITTED_TOOL: "A tool that the provider runs, such as web search, is left out.",
    Note.OMITTED_AUDIO: "Audio is left out.",
    Note.OMITTED_FILE: "An attached file is left out.",
    Note.OMITTED_BLOCK: "Some of it has no place there in an open model's prompt, and is left out.",
    Note.OMITTED_FIELD: "Text in a field that this dialect does not read is left out.",
    Note.ESTIMATED_TOOL: "A custom tool is estimated as a function with one string argument.",
    Note.IGNORED_OPTION: "An edit of the context may remove something, and is not applied.",
}
# What is known where no piece can be named: the note comes from the template or the host.
_OF_THE_WHOLE = _OF_PIECES | {
    Note.OMITTED_TOOL: "The model's template or host leaves out a tool, or a reference to one.",
    Note.OMITTED_BLOCK: "The model's template or host leaves out some of a message or a call.",
    Note.OMITTED_ARGUMENTS: "The model's template or host leaves out a call's arguments.",
    Note.IGNORED_OPTION: "Options that together would change the prompt are not applied.",
    Note.ESTIMATED_HOST: "The host would refuse this request, or lay it out otherwise.",
    Note.ESTIMATED_IMAGE: "The host measures images in its own way.",
}
_NOT_SHOWN = "The model's template does not show it."


class Cause(NamedTuple):
    note: Note
    path: str | None
    reason: str


def causes(
    model: Pipeline, dialect: Dialect, subject: str | Conversation, layout: Layout, details: list[Json]
) -> list[Cause]:
    """For each note the first few parts that it concerns, and at least a reason."""
    if isinstance(subject, str):
        return []
    found: list[Cause] = []
    for note in sorted(layout.notes):
        in_pieces = culprits(dialect, dict(subject.sent), subject.notes & {note})
        named = chain(
            map(_of_piece, in_pieces) if note in subject.notes else (),
            (Cause(note, *each) for each in _after_reading(note, model, dialect, subject, layout, details)),
        )
        found += list(islice(named, MAX_CAUSES)) or [Cause(note, None, _OF_THE_WHOLE[note])]
    return found


def _of_piece(culprit: Culprit) -> Cause:
    note, path, piece = culprit
    kind = nested(piece, "type")
    if note is Note.OMITTED_BLOCK and isinstance(kind, str) and kind != "message":
        reason = f"An open model's prompt has no place there for `{kind[:_LONGEST_TYPE]}`, so it is left out."
        return Cause(note, path, reason)
    return Cause(note, path, _OF_PIECES[note])


def _after_reading(
    note: Note, model: Pipeline, dialect: Dialect, subject: Conversation, layout: Layout, details: list[Json]
) -> Iterator[tuple[str, str]]:
    """Paths and reasons for a note that comes of laying the request out."""
    match note:
        case Note.ESTIMATED_IMAGE:
            reason = f"An image known only by URL or file id is estimated at {UNSEEN_IMAGE_TOKENS:,} tokens."
            yield from ((image.path, reason) for image in subject.images if image_tokens(image) is None)
        case Note.OMITTED_ARGUMENTS:
            for message in subject.messages:
                for call, path in zip(message.calls, call_paths(message), strict=True):
                    if call.arguments is None:
                        yield path, "The call's arguments are not a JSON object, so they are left out."
        case Note.IGNORED_OPTION if subject.ignored_options:
            reason = "It would change the prompt, but this server does not apply a request's options."
            yield from ((name, reason) for name in _telling_options(model, dialect, subject))
        case Note.OMITTED_TOOL | Note.OMITTED_BLOCK if note in _notes_of_template(layout):
            yield from ((path, _NOT_SHOWN) for path in _unshown(note, subject, details))


def _telling_options(model: Pipeline, dialect: Dialect, subject: Conversation) -> Iterator[str]:
    for name in filter(subject.sent.__contains__, dialect.options.fields):
        options = read_alone(dialect, {name: subject.sent[name]}).ignored_options
        alone = subject._replace(ignored_options=options, notes=frozenset())
        if options and Note.IGNORED_OPTION in model.render(alone).notes:
            yield name


def _notes_of_template(layout: Layout) -> frozenset[Note]:
    assert layout.arrangement is not None
    return layout.arrangement.host.render(layout.arrangement.conversation).notes


def _unshown(note: Note, subject: Conversation, details: list[Json]) -> Iterator[str]:
    """What has no tokens though it has something to say. A deferred tool is meant to have none."""
    if note is Note.OMITTED_TOOL:
        functions = {tool.path: nested(tool.definition, "function") for tool in subject.all_tools}
        due = {path for path, function in functions.items() if function and not function.get("defer_loading")}
    else:
        due = {message.path for message in subject.messages if any(map(str.strip, message.texts))}
        due |= {each["path"] for each in details if each["kind"] == "call"}
    return (each["path"] for each in details if each["path"] in due and not each["tokens"])

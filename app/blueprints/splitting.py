"""Splits a text into chunks."""

from typing import Any

from marshmallow import Schema, fields

from app.counter import Answer, Counter
from app.endpoints import CHAT
from app.exceptions import wire_errors
from app.web.replies import ChatReply
from app.web.routes import Route, Routes
from tokencount.actions.split import check_budget, split
from tokencount.conversation import Json
from tokencount.dialects.base import BodySchema
from tokencount.dialects.shapes import STRING, Shape, Shaped
from tokencount.dialects.strict_json import parse_body
from tokencount.limits import Limit, Tally

CHUNKS = Limit(50_000, "chunks")
CHUNK_TOKENS = Limit(5_000_000, "tokens in all chunks, overlaps included")


class _WholeNumber(Shape):
    kind = int
    noun = "a whole number, 0 or more"

    def check(self, value: Any) -> None:
        if type(value) is not int or value < 0:
            raise self.mismatch()

    def json_schema(self) -> Json:
        return {"type": "integer", "minimum": 0}


class SplitRequest(BodySchema):
    model = Shaped(STRING, "A model's id or alias, in any letter case.", required=True)
    text = Shaped(STRING, "The text to split.", required=True)
    max_tokens = Shaped(_WholeNumber(), "The most that a chunk may count alone.", required=True)
    overlap = Shaped(_WholeNumber(), "The most tokens that a chunk repeats of the one before. 0 by default.")


class Chunk(Schema):
    text = fields.String(required=True)
    start = fields.Integer(required=True, metadata={"description": "In code points of the text as sent."})
    end = fields.Integer(required=True)
    tokens = fields.Integer(required=True)


class SplitReply(ChatReply):
    chunks = fields.List(fields.Nested(Chunk), required=True)


SPLIT = SplitRequest()


@wire_errors()
def split_text(counter: Counter, body: bytes) -> Answer:
    request = SPLIT.check(parse_body(body))
    text, max_tokens, overlap = request["text"], request["max_tokens"], request.get("overlap") or 0
    model, _ = counter.prepare(CHAT, {"model": request["model"], "text": text}, Tally(len(body)))
    check_budget(max_tokens, overlap)
    count = model.count(text)
    # Judged as if every chunk were full, so that the refusal comes before the work.
    later_chunks = max(count.tokens - overlap - 1, 0) // (max_tokens - overlap)
    CHUNKS.check(later_chunks + 1)
    CHUNK_TOKENS.check(count.tokens + later_chunks * overlap)
    chunks = [vars(chunk) for chunk in split(model, text, max_tokens, overlap)]
    return Answer({"model": model.id, "tokens": count.tokens, "chunks": chunks}, [count])


blueprint = Routes("splitting")
blueprint.answer(
    Route(f"{CHAT.path}/split", "Split a text into chunks", SplitReply, [SPLIT]), split_text, passes=4
)

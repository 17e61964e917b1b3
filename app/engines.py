"""Ids and their texts, as clients of vLLM, SGLang and llama.cpp ask for them."""

import collections
from collections.abc import Sequence

from app.counter import Answer, Counter
from app.endpoints import CHAT
from app.exceptions import RequestError, UncountableError, wire_errors
from tokencount import limits
from tokencount.conversation import Json
from tokencount.dialects.base import BodySchema
from tokencount.dialects.shapes import BOOLEAN, STRING, Array, Plain, Shaped
from tokencount.dialects.strict_json import parse_body
from tokencount.encoders.encoder import Encoder
from tokencount.formats.jinja import JinjaFormat
from tokencount.limits import Limit, Tally
from tokencount.models.cache import ModelCache
from tokencount.pipeline import Counted, Pipeline
from tokencount.steps import Step, in_one_piece

IDS = Limit(5_000_000, "ids in a reply")
SPELLED_IDS = Limit(2_000_000, "ids in a reply that spells them")
SPELLED_CHARACTERS = Limit(16_000_000, "characters in the spellings of the ids")

ID = Plain(int, "integer", "an id")

_LONGEST_ECHO = 1000
_NOT_FOR_THE_HOST = ("text", "add_special_tokens")  # One would win over `messages`, and the other be noted.
# What writing an id as JSON costs, in characters to encode.
_ID_COST, _SPELLED_ID_COST = 1, 4


class _NamesModel(BodySchema):
    model = Shaped(STRING, "An id, alias or upstream name. An alias `*` or a single ready model settles it.")


class TokenizeRequest(_NamesModel):
    prompt = Shaped(STRING, "A text, as vLLM takes it. It wins over `messages`, and they over `content`.")
    messages = CHAT.request.fields["messages"]
    tools = CHAT.request.fields["tools"]
    content = Shaped(STRING, "A text, as llama.cpp takes it.")
    add_special_tokens = Shaped(BOOLEAN, "Run the post-processor. True for `prompt`, false for `messages`.")
    add_special = Shaped(BOOLEAN, "The same for `content`. False by default.")
    return_token_strs = Shaped(BOOLEAN, "Also return the vocabulary's spellings.")
    with_pieces = Shaped(BOOLEAN, "Return each token as its `id` and its `piece`.")


class DetokenizeRequest(_NamesModel):
    tokens = Shaped(Array(ID, limits.JSON_VALUES), "The ids.", required=True)


TOKENIZE, DETOKENIZE = TokenizeRequest(), DetokenizeRequest()


@wire_errors()
def tokenize(counter: Counter, body: bytes) -> Answer:
    sent = parse_body(body)
    request = TOKENIZE.check(sent)
    if sent.get("chat_template") is not None:
        raise RequestError("chat_template: a request may not bring a template of its own")
    model, tally = _model_named(counter.models, request.get("model")), Tally(len(body))
    form = next((name for name in ("prompt", "messages", "content") if request.get(name) is not None), None)
    if form is None:
        raise RequestError("send `prompt`, `messages` or `content`")
    if form == "messages":
        model = model.under("vllm")
        chat = {key: value for key, value in sent.items() if key not in _NOT_FOR_THE_HOST} | {
            "model": model.id
        }
        subject = CHAT.dialect.read(chat, tally, with_options=False).subject  # That host reads them itself.
        assert subject is not None
        tally.add_long_runs(subject)
    else:
        subject = counter.prepare(CHAT, {"model": model.id, "text": request[form]}, tally).subject
    layout = model.lay_out(subject)
    ids = model.encoder.ids(layout.prompt.segments)
    adds_special = request.get("add_special" if form == "content" else "add_special_tokens")
    before, after = (
        model.encoder.automatic_ids
        if adds_special or (adds_special is None and form == "prompt")
        else ([], [])
    )
    count = len(before) + len(ids) + len(after)
    is_spelled = request.get("return_token_strs") or request.get("with_pieces")
    (SPELLED_IDS if is_spelled else IDS).check(count)
    _announce_writing(count * (_SPELLED_ID_COST if is_spelled else _ID_COST))
    ids = [*before, *ids, *after]
    reply = {
        "count": count,
        "max_model_len": model.context_window,
        "tokens": _with_pieces(model.encoder, ids) if request.get("with_pieces") else ids,
        "token_strs": _spellings(model.encoder, ids) if request.get("return_token_strs") else None,
    }
    return Answer(reply, [Counted(model.id, count, layout.notes, fell_back=False)])


@wire_errors()
def detokenize(counter: Counter, body: bytes) -> Answer:
    request = DETOKENIZE.check(parse_body(body))
    encoder, ids = _model_named(counter.models, request.get("model")).encoder, request["tokens"]
    uses: collections.Counter[int] = collections.Counter(ids)
    characters = sum(len(encoder.spelling(token)) * times for token, times in uses.items())
    SPELLED_CHARACTERS.check(characters)
    _announce_writing(characters)
    return Answer(dict.fromkeys(("prompt", "content", "text"), encoder.decode(ids)), [])


@wire_errors()
def tokenizer_info(models: ModelCache, name: str | None) -> Json:
    model = _model_named(models, name)
    format_ = model.format.for_tools(False) if model.format else None
    tokens = {key: model.encoder.special_tokens.get(key) for key in ("bos_token", "eos_token", "pad_token")}
    return tokens | {"chat_template": format_.template.source if isinstance(format_, JinjaFormat) else None}


def _model_named(models: ModelCache, name: str | None) -> Pipeline:
    catalogue = models.catalogue
    if name:
        if entry := catalogue.find_as_engine(name):
            return models.get(entry)
        raise UncountableError(f"unknown model: {name[:_LONGEST_ECHO]}")
    entries = [entry for entry in catalogue if "*" in entry.aliases] or list(
        filter(models.is_ready, catalogue)
    )
    if len(entries) != 1:
        raise RequestError(f"model: needed, since {len(entries)} models are ready and none has the alias `*`")
    return models.get(entries[0])


def _announce_writing(cost: int) -> None:
    """JSON is written in one piece, and these replies may be many times the size of their requests."""
    with in_one_piece(Step.encoding(cost)):
        pass


def _spellings(encoder: Encoder, ids: Sequence[int]) -> list[str]:
    spellings = {token: encoder.spelling(token) for token in set(ids)}
    return [spellings[token] for token in ids]


def _with_pieces(encoder: Encoder, ids: Sequence[int]) -> list[Json]:
    entries = {token: {"id": token, "piece": _piece(data)} for token, data in encoder.pieces(ids).items()}
    return [entries[token] for token in ids]


def _piece(data: bytes) -> str | list[int]:
    """As in llama.cpp, what is not whole characters is a list of bytes."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return list(data)

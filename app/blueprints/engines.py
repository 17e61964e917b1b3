"""The routes that engines offer for their tokenizers. They have no `/v1`."""

from flask import request
from marshmallow import Schema, fields

from app import engines
from app.web.replies import ErrorReply
from app.web.routes import Route, Routes
from app.web.service import service_of
from tokencount.conversation import Json
from tokencount.dialects.shapes import STRING, Array, Either, Object, Shaped

_PIECE = Object({"id": engines.ID, "piece": Either(STRING, Array(engines.ID, engines.IDS))})


class TokenizeReply(Schema):
    count = fields.Integer(required=True)
    max_model_len = fields.Integer(required=True, allow_none=True)
    tokens = Shaped(Array(Either(engines.ID, _PIECE), engines.IDS), "Images have none.", required=True)
    token_strs = fields.List(fields.String(), required=True, allow_none=True)


class DetokenizeReply(Schema):
    """The same text, under the names of vLLM, llama.cpp and SGLang."""

    prompt = fields.String(required=True)
    content = fields.String(required=True)
    text = fields.String(required=True)


class TokenizerInfoReply(Schema):
    bos_token = fields.String(required=True, allow_none=True)
    eos_token = fields.String(required=True, allow_none=True)
    pad_token = fields.String(required=True, allow_none=True)
    chat_template = fields.String(required=True, allow_none=True)


blueprint = Routes("engines")

blueprint.answer(
    Route("/tokenize", "Give the ids of a text or a chat", TokenizeReply, [engines.TOKENIZE]),
    engines.tokenize,
    passes=2,
)
blueprint.answer(
    Route("/detokenize", "Give the text of ids", DetokenizeReply, [engines.DETOKENIZE]), engines.detokenize
)


@blueprint.serve(
    Route(
        "/tokenizer_info",
        "Give a model's special tokens and chat template",
        TokenizerInfoReply,
        query=["model"],
        other_replies={400: ErrorReply, 503: ErrorReply},
    )
)
def tokenizer_info() -> Json:
    return engines.tokenizer_info(service_of().models, request.args.get("model"))

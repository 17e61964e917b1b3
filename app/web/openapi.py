"""The OpenAPI document, made from the schemas that check requests."""

from functools import cache
from importlib.metadata import version
from typing import Any

from apispec import APISpec
from apispec.ext.marshmallow import MarshmallowPlugin
from marshmallow import Schema
from marshmallow.fields import Field

from app.web import replies
from tokencount.conversation import Json, Note
from tokencount.dialects.base import BatchSchema, ExplainSchema
from tokencount.dialects.chat import CHAT
from tokencount.dialects.shapes import Shaped
from tokencount.dialects.table import DIALECTS

_ERRORS = {
    400: "Broken JSON, an unknown model, an unreadable image, or a conversation that the model refuses",
    401: "No key, or a wrong one",
    404: "No such model",
    413: "Over a limit",
    415: "Not `application/json`",
    422: "A field is missing or of the wrong type",
    503: "The model's files are missing or broken; or, with `Retry-After`, too much is waiting",
}
_NOTES_HEADER = {
    "description": f"What is not exact, comma-separated: {', '.join(Note)}. An exact count has none.",
    "schema": {"type": "string"},
}


@cache
def document(*, request_options: bool) -> Json:
    plugin = MarshmallowPlugin()
    info = {"description": "Exact token counts for open-weight models."}
    security: list[Json] = [{"bearer": []}, {"apiKey": []}]
    spec = APISpec("tokencount", version("tokencount"), "3.1.0", [plugin], info=info, security=security)
    assert plugin.converter is not None
    plugin.converter.add_attribute_function(_describe_shape)
    spec.components.security_scheme("bearer", {"type": "http", "scheme": "bearer"})
    spec.components.security_scheme("apiKey", {"type": "apiKey", "in": "header", "name": "x-api-key"})

    def post(path: str, summary: str, bodies: list[Schema], reply: type[Schema]) -> None:
        references = [plugin.converter.resolve_nested_schema(body) for body in bodies]  # type: ignore[union-attr]
        operation = _operation(summary, reply, 400, 401, 413, 415, 422, 503)
        operation["requestBody"] = {"required": True, "content": _json({"allOf": references})}
        operation["responses"][200]["headers"] = {"X-Count-Notes": _NOTES_HEADER}
        spec.path(path, operations={"post": operation})

    for dialect in DIALECTS.values():
        bodies: list[Schema] = [dialect.request, dialect.options] if request_options else [dialect.request]
        post(dialect.path, f"Count a request in the {dialect.name} dialect", bodies, dialect.reply_schema)
        explained = [*bodies, ExplainSchema()]
        post(f"{dialect.path}/explain", "Say where the tokens go", explained, replies.ExplainReply)
    post(f"{CHAT.path}/batch", "Count many requests", [BatchSchema()], replies.BatchReply)

    spec.path("/v1/models", operations={"get": _operation("List the models", replies.ModelsReply, 401)})
    spec.path(
        "/v1/models/{id}",
        parameters=[{"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}],
        operations={"get": _operation("Describe a model, by id or alias", replies.ModelReply, 401, 404)},
    )
    alive = _operation("Whether the process answers", replies.StatusReply)
    ready = _operation("Whether a model is loaded", replies.StatusReply)
    alive["security"] = ready["security"] = []
    ready["responses"][503] = {"description": "None is", "content": _json(replies.StatusReply)}
    metrics = _operation("Metrics for Prometheus", replies.StatusReply, 401)
    metrics["responses"][200]["content"] = {"text/plain": {"schema": {"type": "string"}}}
    for path, operation in ("/healthz", alive), ("/readyz", ready), ("/metrics", metrics):
        spec.path(path, operations={"get": operation})
    return spec.to_dict()


def _operation(summary: str, reply: type[Schema], *errors: int) -> Json:
    responses = {200: {"description": "OK", "content": _json(reply)}}
    responses |= {
        status: {"description": _ERRORS[status], "content": _json(replies.ErrorReply)} for status in errors
    }
    return {"summary": summary, "responses": responses}


def _json(schema: object) -> Json:
    return {"application/json": {"schema": schema}}


def _describe_shape(_: object, field: Field[Any], ret: Json) -> Json:
    """apispec passes what it has made of the field as `ret`. A shape knows its type better."""
    if not isinstance(field, Shaped):
        return {}
    ret.pop("type", None)
    return field.json_schema()

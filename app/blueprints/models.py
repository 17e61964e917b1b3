"""Lists the models, in one form that both Anthropic's and OpenAI's SDKs read."""

from flask import abort

from app.endpoints import ENDPOINTS
from app.web.replies import ErrorReply, ModelReply, ModelsReply
from app.web.routes import Route, Routes
from app.web.service import service_of
from tokencount.conversation import Json
from tokencount.models.catalogue import Entry

blueprint = Routes("models")


@blueprint.serve(Route("/v1/models", "List the models", ModelsReply))
def list_models() -> Json:
    data = [_describe(entry) for entry in service_of().models.catalogue]
    return {
        "object": "list",
        "data": data,
        "has_more": False,
        "first_id": data[0]["id"],
        "last_id": data[-1]["id"],
    }


@blueprint.serve(
    Route(
        "/v1/models/<path:name>",
        "Describe a model, by id or alias",
        ModelReply,
        other_replies={404: ErrorReply},
    )
)
def get_model(name: str) -> Json:
    entry = service_of().models.catalogue.find(name)
    return _describe(entry) if entry else abort(404, f"unknown model: {name}")


def _describe(entry: Entry) -> Json:
    slot = service_of().models.slot(entry)
    return {
        "id": entry.id,
        "object": "model",
        "type": "model",
        "display_name": entry.id,
        # Both SDKs need a date, and Anthropic's documents the epoch for one that is not known.
        "created": 0,
        "created_at": "1970-01-01T00:00:00Z",
        "owned_by": entry.repo.partition("/")[0] if entry.repo else "local",
        "lifecycle": "active",
        "max_input_tokens": (slot.loaded.model if slot.loaded else entry).context_window,
        "chat": slot.loaded is None or slot.loaded.model.format is not None,
        "endpoints": [dialect.path for dialect in ENDPOINTS.values()],
        "host": entry.host,
        "ready": slot.loaded is not None,
        "state": slot.state,
    }

"""Lists the models, in one form that both Anthropic's and OpenAI's SDKs read."""

from flask import Blueprint, abort

from app.web.service import service_of
from tokencount.conversation import Json
from tokencount.dialects.table import DIALECTS
from tokencount.models.catalogue import Entry

blueprint = Blueprint("models", __name__)


@blueprint.get("/v1/models")
def list_models() -> Json:
    data = [_describe(entry) for entry in service_of().models.catalogue]
    return {
        "object": "list",
        "data": data,
        "has_more": False,
        "first_id": data[0]["id"],
        "last_id": data[-1]["id"],
    }


@blueprint.get("/v1/models/<path:name>")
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
        "max_input_tokens": entry.context_window,
        "endpoints": [dialect.path for dialect in DIALECTS.values()],
        "ready": slot.loaded is not None,
        "state": slot.state,
    }

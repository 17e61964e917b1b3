"""Probes for a load balancer or an orchestrator."""

from flask import Blueprint

from app.web.middleware import public
from app.web.service import service_of
from tokencount.conversation import Json

blueprint = Blueprint("health", __name__)


@blueprint.get("/healthz")
@public
def healthz() -> Json:
    return {"status": "ok"}


@blueprint.get("/readyz")
@public
def readyz() -> tuple[Json, int]:
    models = service_of().models
    if any(map(models.is_ready, models.catalogue)):
        return {"status": "ready"}, 200
    return {"status": "no model is loaded"}, 503

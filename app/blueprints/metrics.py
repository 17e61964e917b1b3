"""Metrics for Prometheus."""

from flask import Response

from app.web.routes import Route, Routes
from app.web.service import service_of

blueprint = Routes("metrics")


@blueprint.serve(Route("/metrics", "Metrics for Prometheus", None))
def metrics() -> Response:
    return Response(
        service_of().metrics.exposition(), content_type="text/plain; version=0.0.4; charset=utf-8"
    )

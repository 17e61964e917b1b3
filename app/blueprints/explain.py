"""Says where the tokens go, under each counting path."""

from functools import partial

from flask import Blueprint, Response

from app.blueprints.answering import answer
from app.schemas.dialects import DIALECTS
from app.service import service_of

blueprint = Blueprint("explain", __name__)


def explain(dialect: str) -> Response:
    return answer(partial(service_of().counter.explain, DIALECTS[dialect]))


for name, each in DIALECTS.items():
    blueprint.add_url_rule(
        f"{each.path}/explain", name, explain, methods=["POST"], defaults={"dialect": name}
    )

"""Says where the tokens go, under each counting path."""

from flask import Blueprint, Response

from app.blueprints.answering import answer_in
from app.counter import Counter
from tokencount.dialects.table import DIALECTS

blueprint = Blueprint("explain", __name__)


def explain(dialect: str) -> Response:
    return answer_in(DIALECTS[dialect], Counter.explain, passes=4)


for name, each in DIALECTS.items():
    blueprint.add_url_rule(
        f"{each.path}/explain", name, explain, methods=["POST"], defaults={"dialect": name}
    )

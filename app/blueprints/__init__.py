"""One blueprint an endpoint."""

from app.blueprints import (
    batch,
    count_tokens,
    explain,
    health,
    input_tokens,
    metrics,
    models,
    openapi,
    tokenize,
)

BLUEPRINTS = [
    module.blueprint
    for module in (tokenize, count_tokens, input_tokens, explain, batch, models, health, metrics, openapi)
]

"""The API's routes."""

from app.blueprints import acting, counting, engines, finding, health, metrics, models, splitting

BLUEPRINTS = [
    module.blueprint for module in (counting, acting, splitting, finding, engines, models, health, metrics)
]

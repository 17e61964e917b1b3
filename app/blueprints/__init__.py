"""The API's routes."""

from app.blueprints import acting, counting, engines, health, metrics, models, splitting

BLUEPRINTS = [module.blueprint for module in (counting, acting, splitting, engines, models, health, metrics)]

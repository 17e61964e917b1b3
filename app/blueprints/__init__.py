"""The API's routes."""

from app.blueprints import acting, counting, health, metrics, models

BLUEPRINTS = [module.blueprint for module in (counting, acting, models, health, metrics)]

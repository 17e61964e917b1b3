"""The API's routes."""

from app.blueprints import counting, health, metrics, models

BLUEPRINTS = [module.blueprint for module in (counting, models, health, metrics)]

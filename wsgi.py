"""For `gunicorn wsgi:app`."""

from app.server import exit_on_config_error, load_app
from app.settings import Settings

with exit_on_config_error():
    app = load_app(Settings.from_environment())

"""gunicorn reads this file from the working folder. The settings themselves are in app/server."""

from app.server import exit_on_config_error, gunicorn_settings
from app.settings import Settings

with exit_on_config_error():
    globals().update(gunicorn_settings(Settings.from_environment()))

"""The environment, read once. docs/configuration.md describes each setting."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_cache_path

from app.exceptions import ConfigError

_BOOLEANS = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(
    ("0", "false", "no", "off"), False
)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Settings:
    api_keys: tuple[str, ...] = field(default=(), repr=False)
    api_keys_file: Path | None = None
    models_dir: Path = field(default_factory=lambda: user_cache_path("tokencount") / "models")
    models: tuple[str, ...] | None = None  # None means all.
    catalogue: Path | None = None
    request_options: bool = False
    bind: str = "127.0.0.1:8000"
    workers: int = field(default_factory=lambda: max(2, _cores()))
    proxy_hops: int = 0
    path_prefix: str = ""
    playground: bool = True

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> "Settings":
        read, default = _Reader(environment), cls()
        prefix = read.text("PATH_PREFIX").strip("/")
        return cls(
            api_keys=read.items("API_KEYS"),
            api_keys_file=read.path("API_KEYS_FILE"),
            models_dir=read.path("MODELS_DIR") or default.models_dir,
            models=read.items("MODELS") or None,
            catalogue=read.path("CATALOG"),
            request_options=read.boolean("REQUEST_OPTIONS", default.request_options),
            bind=read.text("BIND") or default.bind,
            workers=read.number("WORKERS", default.workers, least=1),
            proxy_hops=read.number("PROXY_HOPS", default.proxy_hops, least=0),
            path_prefix=f"/{prefix}" if prefix else "",
            playground=read.boolean("PLAYGROUND", default.playground),
        )


class _Reader:
    """An empty variable is the same as none."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment

    def text(self, name: str) -> str:
        return self._environment.get(f"TOKENCOUNT_{name}", "").strip()

    def items(self, name: str) -> tuple[str, ...]:
        return tuple(filter(None, map(str.strip, self.text(name).split(","))))

    def path(self, name: str) -> Path | None:
        return Path(text).expanduser().absolute() if (text := self.text(name)) else None

    def boolean(self, name: str, default: bool) -> bool:
        text = self.text(name)
        if text and text.lower() not in _BOOLEANS:
            raise ConfigError(f"TOKENCOUNT_{name} must be 1 or 0, not {text!r}")
        return _BOOLEANS.get(text.lower(), default)

    def number(self, name: str, default: int, *, least: int) -> int:
        text = self.text(name) or str(default)
        if not text.isdecimal() or int(text) < least:
            raise ConfigError(f"TOKENCOUNT_{name} must be a whole number from {least} up, not {text!r}")
        return int(text)

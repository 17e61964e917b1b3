"""Keeps the import paths of release 0.1 working, with a warning. Nothing else knows the old layout."""

import sys
import warnings
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

# An old module, and the modules in which its names are now looked for. Or an old name, and its new one.
MOVED = {
    "app.aside": "app.running.waiting",
    "app.aside:Aside": "app.running.runner:Runner",
    "app.blueprints.answering": "app.web.routes",
    "app.blueprints.batch": "app.blueprints.counting",
    "app.blueprints.count_tokens": "app.blueprints.counting",
    "app.blueprints.explain": "app.blueprints.counting",
    "app.blueprints.input_tokens": "app.blueprints.counting",
    "app.blueprints.openapi": "app.web.openapi",
    "app.blueprints.tokenize": "app.blueprints.counting",
    "app.counting": "tokencount.conversation",
    "app.counting.conversation": "tokencount.conversation",
    "app.counting.encoders": "tokencount.encoders",
    "app.counting.encoders.encoder": "tokencount.encoders.encoder",
    "app.counting.encoders.fast": "tokencount.encoders.fast",
    "app.counting.encoders.lanes": "tokencount.encoders.lanes",
    "app.counting.encoders.parity": "tokencount.encoders.parity",
    "app.counting.encoders.reference": "tokencount.encoders.vocabulary",
    "app.counting.encoders.vocabulary": "tokencount.encoders.vocabulary tokencount.encoders.kimi",
    "app.counting.encoders.vocabulary:Vocabulary": "tokencount.encoders.tokenizer_json:TokenizerJson",
    "app.counting.explain": "tokencount.explain.parts",
    "app.counting.explain:Explanation": "tokencount.explain.parts:Attribution",
    "app.counting.formats": "tokencount.formats",
    "app.counting.formats.budget": "tokencount.formats.budget",
    "app.counting.formats.deepseek": "tokencount.formats.deepseek",
    "app.counting.formats.jinja": "tokencount.formats.jinja",
    "app.counting.formats.kimi_k2": "tokencount.formats.kimi_k2",
    "app.counting.formats.kimi_k3": "tokencount.formats.kimi_k3",
    "app.counting.formats.sandbox": "tokencount.formats.sandbox",
    "app.counting.formats.traits": "tokencount.formats.traits",
    "app.counting.images": "tokencount.images.tokens",
    "app.counting.limits": "tokencount.limits",
    "app.counting.limits:WholeRequestTooLargeError": "app.exceptions:TooLargeError",
    "app.counting.marks": "tokencount.explain.labels",
    "app.counting.marks:Mark": "tokencount.explain.labels:Label",
    "app.counting.marks:Marker": "tokencount.explain.labels:Labeller",
    "app.counting.model": "tokencount.pipeline",
    "app.counting.model:Count": "tokencount.pipeline:Counted",
    "app.counting.model:Model": "tokencount.pipeline:Pipeline",
    "app.counting.pieces": "tokencount.explain.pieces",
    "app.counting.runs": "tokencount.runs tokencount.encoders.kimi",
    "app.counting.spans": "tokencount.explain.spans",
    "app.counting.switches": "tokencount.formats.switches",
    "app.counting.switches:takes": "tokencount.formats.switches:is_one_of",
    "app.counting.turns": "tokencount.formats.turns",
    "app.counting.utf8": "tokencount.limits",
    "app.errors": "app.web.errors",
    "app.framework": "app.web.factory",
    "app.framework:Application": "app.web.factory:bare_flask",
    "app.logs": "app.server.logs",
    "app.memory": "app.running.memory",
    "app.metrics": "app.web.metrics",
    "app.middleware": "app.web.middleware app.web.routes",
    "app.models": "tokencount.models",
    "app.models.cache": "tokencount.models.cache",
    "app.models.catalogue": "tokencount.models.catalogue",
    "app.models.files": "tokencount.models.files",
    "app.models.files:KIMI_RANKS": "tokencount.encoders.kimi:KimiRanks.file_name",
    "app.models.files:TOKENIZER": "tokencount.encoders.tokenizer_json:TokenizerJson.file_name",
    "app.models.hub": "tokencount.models.hub",
    "app.models.loading": "tokencount.models.loading",
    "app.models.manifest": "tokencount.models.manifest",
    "app.models.pull": "tokencount.models.pull",
    "app.openapi": "app.web.openapi",
    "app.schemas": "tokencount.dialects",
    "app.schemas.anthropic": "app.endpoints tokencount.dialects.anthropic",
    "app.schemas.base": "tokencount.dialects.base app.counter",
    "app.schemas.base:Dialect": "app.endpoints:Endpoint",
    "app.schemas.builder": "tokencount.dialects.builder",
    "app.schemas.chat": "app.endpoints tokencount.dialects.chat",
    "app.schemas.dialects": "app.endpoints",
    "app.schemas.dialects:DIALECTS": "app.endpoints:ENDPOINTS",
    "app.schemas.parts": "tokencount.dialects.parts",
    "app.schemas.replies": "app.web.replies",
    "app.schemas.responses": "app.endpoints tokencount.dialects.responses",
    "app.schemas.shapes": "tokencount.dialects.shapes",
    "app.schemas.shapes:Unless": "tokencount.dialects.shapes:ChosenByKey",
    "app.schemas.strict_json": "tokencount.dialects.strict_json",
    "app.service": "app.web.service",
    "app.worker": "app.server.worker",
}


class _OldModule(ModuleType):
    """Reads and writes go to the new places."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        vars(self)["_homes"] = {}  # Of the names that were deleted.

    def __getattr__(self, name: str) -> Any:
        if (key := f"{self.__name__}:{name}") in MOVED:
            return resolve_name(MOVED[key])
        if name == "__all__":
            homes = map(import_module, MOVED[self.__name__].split())
            renamed = [old.partition(":")[2] for old in MOVED if old.startswith(f"{self.__name__}:")]
            return [*renamed, *(each for home in homes for each in vars(home) if not each.startswith("_"))]
        return getattr(self._home(name), name)

    def __delattr__(self, name: str) -> None:
        """`mock.patch` deletes what it set, and then sets the old value."""
        home = self._homes[name] = self._home(name)
        delattr(home, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("__") or isinstance(value, _OldModule):
            super().__setattr__(name, value)
        else:
            setattr(self._homes.get(name) or self._home(name), name, value)

    def _home(self, name: str) -> ModuleType:
        if not name.startswith("__") and f"{self.__name__}.{name}" not in MOVED:
            for module in map(import_module, MOVED[self.__name__].split()):
                if hasattr(module, name):
                    return module
        raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")


class _Importer(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        is_package = any(other.startswith(f"{name}.") for other in MOVED)
        return ModuleSpec(name, self, is_package=is_package) if name in MOVED else None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _OldModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        places = " and ".join(MOVED[module.__name__].split())
        warnings.warn(f"{module.__name__} has moved to {places}", DeprecationWarning, stacklevel=2)
        _raise_released_errors()


def install() -> None:
    sys.meta_path.insert(0, _Importer())  # First, since an upgraded checkout may still have the old folders.


def old_submodule(name: str) -> ModuleType:
    """`import app` used to bring most of its modules with it."""
    if f"app.{name}" not in MOVED:
        raise AttributeError(f"module 'app' has no attribute {name!r}")
    return import_module(f"app.{name}")


@cache
def _raise_released_errors() -> None:
    """A program on the old paths catches `app.exceptions` around them, so the library's become those too."""
    from app.exceptions import WIRE_ERRORS
    from tokencount.errors import Error, RequestError

    def both(kind: type[Error]) -> type[Error]:
        members = {
            "__init__": RequestError.__init__,  # The library's message stays.
            "__reduce__": lambda error: (kind, error.args, vars(error)),
            "reason": property(str),
        }
        return type(kind.__name__, (WIRE_ERRORS[kind],), members)

    twins = {kind: both(kind) for kind in WIRE_ERRORS}
    WIRE_ERRORS.update({twin: WIRE_ERRORS[kind] for kind, twin in twins.items()})
    Error.__new__ = lambda kind, *arguments, **_: Exception.__new__(twins.get(kind, kind), *arguments)  # type: ignore[assignment, method-assign]

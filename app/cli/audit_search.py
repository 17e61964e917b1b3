"""Our side of `tokencount audit`: a model under each host and switch, and the setting that fits best."""

import json
from array import array
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from app.cli.audit_engine import Figure
from app.cli.audit_samples import Sample
from tokencount.conversation import Conversation, Note, Switches
from tokencount.errors import RequestError
from tokencount.hosts.table import HOSTS, dialect_applies_options
from tokencount.limits import Tally
from tokencount.pipeline import Pipeline


class Setting(NamedTuple):
    host: str
    options: Switches

    def changes(self, other: "Setting") -> int:
        names = {*self.options, *other.options}
        return (self.host != other.host) + sum(self.options.get(n) != other.options.get(n) for n in names)


class Pair(NamedTuple):
    sample: Sample
    theirs: Figure


class Fit(NamedTuple):
    setting: Setting
    misses: int


class Auditee:
    """A loaded model. Under another setting it keeps its encoder."""

    def __init__(self, model: Pipeline, *, request_options: bool) -> None:
        self.model, self._request_options = model, request_options
        self.setting = Setting(model.host, model.switches)

    def figure(self, sample: Sample) -> tuple[Figure, frozenset[Note]]:
        return self._figure(self.model, sample)

    def better_setting(self, pairs: Sequence[Pair], misses: int) -> Fit | None:
        """The setting with the fewest misses, if it has fewer than these. Of equals, the nearest wins."""
        best = None
        for setting in self._other_settings():
            model = replace(self.model, host=setting.host, switches=setting.options)
            missed = 0
            for pair in pairs:
                missed += not self._agrees(model, pair)
                if missed == misses:
                    break
            else:
                best, misses = Fit(setting, missed), missed
                if not missed:
                    break
        return best

    def catalogue_lines(self, setting: Setting) -> Iterator[str]:
        yield f"[models.{_toml(self.model.id)}]"
        if setting.host != self.setting.host:
            yield f"host = {_toml(setting.host)}"
        if setting.options != self.setting.options:
            options = ", ".join(f"{name} = {_toml(value)}" for name, value in setting.options.items())
            yield f"options = {{ {options} }}" if options else "options = {}"

    def _other_settings(self) -> list[Setting]:
        choices = self.model.choices
        kept = {name: value for name, value in self.setting.options.items() if name not in choices}
        # A switch may be left unset, which each host reads in its own way.
        values = [
            dict.fromkeys([None, *each, self.setting.options.get(name)]) for name, each in choices.items()
        ]
        settings = [
            Setting(host, kept | {n: v for n, v in zip(choices, chosen, strict=True) if v is not None})
            for host, chosen in product(HOSTS, product(*values))
        ]
        settings.remove(self.setting)
        return sorted(settings, key=lambda setting: (setting.changes(self.setting), len(setting.options)))

    def _agrees(self, model: Pipeline, pair: Pair) -> bool:
        with suppress(RequestError):
            return self._figure(model, pair.sample)[0].agrees_with(pair.theirs)
        return False

    def _figure(self, model: Pipeline, sample: Sample) -> tuple[Figure, frozenset[Note]]:
        body = sample.body | {"model": model.id}
        with_options = dialect_applies_options(model.host, self._request_options)
        subject = sample.dialect.read(body, Tally(0), with_options).subject
        if not isinstance(subject, Conversation):
            raise RequestError("expected a request with `messages` or `input`")
        layout = model.lay_out(subject)
        ids = array("I", model.encoder.ids(layout.prompt.segments))
        return Figure(len(ids) + sum(layout.image_tokens.values()), ids), layout.notes


def _toml(value: bool | str | float) -> str:
    return json.dumps(value, ensure_ascii=False)  # For these types, JSON is TOML.

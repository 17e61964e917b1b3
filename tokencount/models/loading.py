"""From a catalogue entry and its folder to a model that counts."""

import hashlib
from pathlib import Path
from typing import NamedTuple

from tokencount.encoders.encoder import Encoder, attempt
from tokencount.encoders.fast import FastEncoder, shared_fast_encoder
from tokencount.encoders.parity import COVERED_VOCABULARIES, FAST_ENCODER, fast_encoder_agrees
from tokencount.encoders.vocabulary import Vocabulary
from tokencount.formats import Format
from tokencount.formats.jinja import JinjaFormat, TemplatePair
from tokencount.formats.kimi_k2 import KimiK2Format
from tokencount.formats.kimi_k3 import KimiK3Format
from tokencount.formats.sandbox import ChatTemplate
from tokencount.formats.switches import CONVENTIONAL_CHOICES, Choices
from tokencount.models.catalogue import Entry, check_options
from tokencount.models.files import TEMPLATE, MissingFilesError, ModelFiles, read_files, read_json
from tokencount.models.manifest import Manifest
from tokencount.pipeline import Model

# What every template is given. None of it is a switch.
_GIVEN_VARIABLES = frozenset({"messages", "tools", "documents", "add_generation_prompt"})


class Loaded(NamedTuple):
    model: Model
    differences: list[str]  # From the catalogue's pins.
    parity: dict[str, bool]  # For the manifest.


def load_model(entry: Entry, folder: Path) -> Loaded:
    """Raises MissingFilesError, ConfigError for an option that the model lacks, or anything if broken."""
    if manifest := Manifest.read(folder):
        manifest.verify(folder)
    files = read_files(entry, folder)
    format_, choices = load_format(entry, files)
    fast, parity = _fast_encoder(files.vocabulary, manifest.parity if manifest else {})
    encoder = Encoder(files.vocabulary, fast)
    model = Model(entry.id, entry.context_window, encoder, format_, choices, entry.options)
    return Loaded(model, _differences(entry, files, manifest), parity)


def load_format(entry: Entry, files: ModelFiles) -> tuple[Format | None, Choices]:
    if entry.format == "deepseek":
        # Its renderer has no wheel for some platforms, where the other models still work.
        from tokencount.formats.deepseek import DeepSeekFormat

        return DeepSeekFormat(), entry.switches or {}
    if entry.format == "kimi-k3":
        return KimiK3Format(), entry.switches or {}
    if "default" not in files.templates:
        if entry.template_sha256:
            raise MissingFilesError(f"{files.vocabulary.path.with_name(TEMPLATE)} is missing")
        check_options(entry, {})
        return None, {}
    kind = KimiK2Format if entry.format == "kimi-k2" else JinjaFormat
    template = ChatTemplate(files.templates["default"])
    choices = _choices(entry, template) if entry.switches is None else entry.switches
    default = kind(template, files.special_tokens, entry.options)
    if "tool_use" not in files.templates:
        return default, choices
    for_tools = kind(ChatTemplate(files.templates["tool_use"]), files.special_tokens, entry.options)
    return TemplatePair(default, for_tools), choices


def _choices(entry: Entry, template: ChatTemplate) -> Choices:
    """The catalogue may set any of a template's own variables; a request, only the conventional ones."""
    variables = sorted(template.variables - _GIVEN_VARIABLES)
    conventional = {name: CONVENTIONAL_CHOICES[name] for name in variables if name in CONVENTIONAL_CHOICES}
    on_or_off = {name: values for name, values in conventional.items() if True in values}
    check_options(entry, {name: on_or_off.get(name, ()) for name in variables})
    return conventional


def _fast_encoder(
    vocabulary: Vocabulary, recorded: dict[str, bool]
) -> tuple[FastEncoder | None, dict[str, bool]]:
    agrees = recorded.get(FAST_ENCODER)
    fast = None if agrees is False else attempt(lambda: shared_fast_encoder(vocabulary))
    if fast and vocabulary.sha256 in COVERED_VOCABULARIES:
        return fast, {}
    if fast is None and not vocabulary.is_kimi:
        read_json(vocabulary.path)  # Names a damaged file as such, without seconds of loading the reference.
    if agrees is None:
        agrees = fast is not None and fast_encoder_agrees(fast, vocabulary)
    return fast if agrees else None, {FAST_ENCODER: agrees}


def _differences(entry: Entry, files: ModelFiles, manifest: Manifest | None) -> list[str]:
    template = hashlib.sha256(files.templates.get("default", "").encode()).hexdigest()
    pins = {
        "vocabulary": (entry.vocabulary_sha256, files.vocabulary.sha256),
        "template": (entry.template_sha256, template),
        "revision": (entry.revision, manifest.revision) if manifest and entry.repo else (None, None),
    }
    return [name for name, (pinned, found) in pins.items() if pinned and pinned != found]

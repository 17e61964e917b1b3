"""The formats that a catalogue may name. Each is a module with one class, and a line here."""

from pkgutil import resolve_name
from typing import NamedTuple

from tokencount.encoders.kimi import KimiRanks
from tokencount.encoders.tokenizer_json import TokenizerJson
from tokencount.encoders.vocabulary import Vocabulary
from tokencount.formats import Format, Source


class Kind(NamedTuple):
    class_name: str  # Imported on need: DeepSeek's renderer has no wheel for some platforms.
    vocabulary: type[Vocabulary]
    has_template: bool

    def load(self, source: Source) -> Format:
        format_class: type[Format] = resolve_name(f"tokencount.formats.{self.class_name}")
        return format_class.load(source)


FORMATS = {
    "jinja": Kind("jinja:JinjaFormat", TokenizerJson, has_template=True),
    "kimi-k2": Kind("kimi_k2:KimiK2Format", KimiRanks, has_template=True),
    "kimi-k3": Kind("kimi_k3:KimiK3Format", KimiRanks, has_template=False),
    "deepseek": Kind("deepseek:DeepSeekFormat", TokenizerJson, has_template=False),
}

"""Reads a model's folder: plain files as the hub has them."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tokencount.conversation import Json
from tokencount.encoders.vocabulary import AddedToken, Vocabulary, sha256_of
from tokencount.models.catalogue import Entry

TOKENIZER, KIMI_RANKS = "tokenizer.json", "tiktoken.model"
CONFIG, TOKEN_MAP = "tokenizer_config.json", "special_tokens_map.json"
TEMPLATE, PROCESSOR_TEMPLATE = "chat_template.jinja", "chat_template.json"
TOOL_TEMPLATE = "additional_chat_templates/tool_use.jinja"
MANIFEST = "tokencount-manifest.json"
OPTIONAL_FILES = (CONFIG, TOKEN_MAP, TEMPLATE, PROCESSOR_TEMPLATE, TOOL_TEMPLATE)

_KIMI_SPECIAL_TOKENS = 256
_TOKEN_LISTS = ("additional_special_tokens", "extra_special_tokens")


class MissingFilesError(Exception):
    pass


@dataclass(frozen=True)
class ModelFiles:
    vocabulary: Vocabulary
    templates: dict[str, str]  # By name: `default`, and perhaps `tool_use`.
    special_tokens: dict[str, str]  # The template's variables, such as `bos_token`.


def vocabulary_name(entry: Entry) -> str:
    return KIMI_RANKS if entry.format.startswith("kimi") else TOKENIZER


def previous_folder(folder: Path) -> Path:
    """Where `pull` keeps the earlier files for the moment in which it swaps folders."""
    return beside(folder, "previous")


def beside(folder: Path, purpose: str) -> Path:
    folder = folder.resolve()
    return folder.with_name(f".{folder.name}.{purpose}")


def current_folder(entry: Entry) -> Path:
    previous = previous_folder(entry.folder)
    return previous if not entry.folder.exists() and previous.exists() else entry.folder


def is_on_disk(entry: Entry) -> bool:
    return (current_folder(entry) / vocabulary_name(entry)).exists()


def fingerprint(entry: Entry) -> tuple[object, ...]:
    """Changes whenever one of the model's files does, and reads none of them."""
    marks: list[object] = []
    with suppress(OSError):
        folder = current_folder(entry)
        for name in (vocabulary_name(entry), MANIFEST, *OPTIONAL_FILES):
            with suppress(OSError):
                stat = (folder / name).stat()
                marks.append((folder, name, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    return tuple(marks)


def read_files(entry: Entry, folder: Path) -> ModelFiles:
    path = folder / vocabulary_name(entry)
    if not path.is_file():
        raise MissingFilesError(f"{path} is missing")
    config = read_json(folder / CONFIG)
    if "added_tokens_decoder" not in config:
        config |= read_json(folder / TOKEN_MAP)  # As in transformers, only older configs defer to it.
    added = _kimi_tokens(path, config) if path.name == KIMI_RANKS else _added_tokens(config)
    special_tokens = {name: token["content"] for name, token in _named_tokens(config).items()}
    vocabulary = Vocabulary(path, sha256_of(path), tuple(added))
    return ModelFiles(vocabulary, _templates(folder, config), special_tokens)


def read_json(path: Path) -> Json:
    """The object in the file, which is empty if there is no file."""
    try:
        return dict(json.loads(path.read_bytes()))
    except FileNotFoundError:
        return {}
    except (RecursionError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is not a JSON object: {error}") from None


def _templates(folder: Path, config: Json) -> dict[str, str]:
    inline = config.get("chat_template") or read_json(folder / PROCESSOR_TEMPLATE).get("chat_template") or []
    if isinstance(inline, list):
        inline = {template["name"]: template["template"] for template in inline}
    templates: dict[str, str] = {"default": inline} if isinstance(inline, str) else inline
    files = {"default": folder / TEMPLATE, "tool_use": folder / TOOL_TEMPLATE}
    in_files = {name: file.read_bytes().decode("utf-8-sig") for name, file in files.items() if file.is_file()}
    return in_files if "default" in in_files else templates | in_files


def _token(token: Any) -> Json:
    """A special token is written as its text, or as an object."""
    return {"content": token} if isinstance(token, str) else dict(token)


def _named_tokens(config: Json) -> dict[str, Json]:
    extra = config.get("extra_special_tokens")
    named = config | extra if isinstance(extra, dict) else config
    return {
        name: _token(token)
        for name, token in named.items()
        if name.endswith("_token") and isinstance(token, str | dict)
    }


def _added_tokens(config: Json) -> Iterator[AddedToken]:
    numbered = sorted(config.get("added_tokens_decoder", {}).items(), key=lambda item: int(item[0]))
    listed = [token for key in _TOKEN_LISTS if isinstance(config.get(key), list) for token in config[key]]
    tokens: dict[str, Json] = {}
    for token in *(token for _, token in numbered), *_named_tokens(config).values(), *map(_token, listed):
        tokens.setdefault(token["content"], token)
    for token in tokens.values():
        if token["content"]:
            yield AddedToken(**{key: token[key] for key in AddedToken._fields if key in token})


def _kimi_tokens(ranks: Path, config: Json) -> Iterator[AddedToken]:
    names = {int(key): token["content"] for key, token in config.get("added_tokens_decoder", {}).items()}
    if not names:
        raise MissingFilesError(f"{ranks.with_name(CONFIG)} is missing, or names no special tokens")
    first = min(names)
    # A ranks file that was cut at the end of a line would still load.
    *_, last_rank = b"", *ranks.read_bytes().rsplit(maxsplit=1)
    if last_rank != b"%d" % (first - 1):
        raise ValueError(f"{ranks} does not end at rank {first - 1}, just before the special tokens")
    for number in range(first, first + _KIMI_SPECIAL_TOKENS):
        yield AddedToken(names.get(number, f"<|reserved_token_{number}|>"), number)

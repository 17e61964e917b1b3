"""What transformers itself makes of a conversation."""

import json

from transformers import PreTrainedTokenizerFast

from app.models.files import read_files
from tests.support import tiny


def chat_template_oracle(entry, files=None):
    """`apply_chat_template` with the model's template and special tokens, which needs no real vocabulary."""
    files = files or read_files(entry, entry.folder)
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=tiny.tokenizer(), **files.special_tokens)

    def render(body, blank):
        return tokenizer.apply_chat_template(
            [_for_template(message, blank) for message in body["messages"]],
            tools=body["tools"] or None,
            chat_template=files.templates["default"],
            add_generation_prompt=True,
            tokenize=False,
        )

    return render


def _for_template(message, blank):
    prepared = {key: value for key, value in message.items() if value is not None}
    if "tool_calls" in message:
        calls = [(call, call["function"]) for call in message["tool_calls"]]
        objects = [c | {"function": f | {"arguments": json.loads(f["arguments"])}} for c, f in calls]
        prepared = blank | prepared | {"tool_calls": objects}
    return prepared

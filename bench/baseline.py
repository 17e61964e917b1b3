"""The obvious way to count tokens over HTTP: Flask, and `AutoTokenizer` with `apply_chat_template`."""

import json
import os
from typing import Any

from flask import Flask, request
from transformers import AutoTokenizer

app = Flask(__name__)
tokenizer: Any = AutoTokenizer.from_pretrained(os.environ["BASELINE_FOLDER"])


@app.get("/healthz")
def healthz() -> str:
    return "ok"


@app.post("/v1/tokenize")
def tokenize() -> dict[str, int]:
    body = request.get_json()
    if "text" in body:
        return {"tokens": len(tokenizer.encode(body["text"], add_special_tokens=False))}
    for message in body["messages"]:
        for call in message.get("tool_calls", ()):
            call["function"]["arguments"] = json.loads(call["function"]["arguments"])
    ids = tokenizer.apply_chat_template(
        body["messages"], tools=body.get("tools"), add_generation_prompt=True, return_dict=False
    )
    return {"tokens": len(ids)}

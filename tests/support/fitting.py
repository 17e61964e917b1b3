"""The rules of fitting. They are checked on the tiny models, and again on the real ones."""

import random
from itertools import pairwise

from bench.corpus import Corpus
from bench.workloads import AgentConversation
from tests.support.agents import Agent
from tests.support.api import ANTHROPIC, CHAT, RESPONSES

PATHS = {"chat": CHAT, "anthropic": ANTHROPIC, "responses": RESPONSES}
METHODS = [["drop"], ["drop"], ["clear", "drop"], ["shorten", "drop"], ["clear", "drop", "shorten"]]


def requests(dialect, seeds):
    for seed in seeds:
        yield Agent(seed).request(dialect)
        yield AgentConversation.make(Corpus(seed), 16, 1, 3000).in_dialect(dialect)


def objects_in(value):
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from objects_in(inner)


def orphans(items):
    """The ids of results whose call is not there."""
    calls, results = set(), set()
    for each in objects_in(items):
        results |= {each.get("tool_call_id"), each.get("tool_use_id")}
        (results if str(each.get("type")).endswith("_output") else calls).update(
            [each.get("call_id"), each.get("id")]
        )
    return results - calls - {None}


def fitted_requests_keep_the_rules(api, model, dialect, seeds):
    path, field, chooser = PATHS[dialect], "input" if dialect == "responses" else "messages", random.Random(1)
    trimmed = 0
    for body in requests(dialect, seeds):
        if api.post(path, body | {"model": model}).status_code != 200:
            continue
        whole = api.count(path, model, **body)

        def fit(tokens, body=body, **more):
            return api.post(f"{path}/fit", body | {"model": model, "fit": {"tokens": tokens, **more}})

        same = fit(whole).json
        assert (same["request"], same["changes"]) == (body | {"model": model}, [])
        budget, methods = whole - chooser.randint(1, whole // 3 + 1), chooser.choice(METHODS)
        reply = fit(budget, methods=methods)
        if reply.status_code != 200:
            least = int(reply.json["error"]["message"].rpartition("the least is ")[2])
            assert least > budget
            budget, reply = least, fit(least, methods=methods)
        fitted = reply.json
        request = fitted["request"]
        assert api.count(path, **request) == fitted["tokens"] <= budget
        assert fitted["original_tokens"] == whole
        assert not orphans(request[field])
        trimmed += bool(fitted["changes"])
    assert trimmed


def dropping_takes_the_fewest_units(api, model, dialect):
    """A round of this conversation is two units: its call and result, then its question and answer."""
    path, field = PATHS[dialect], "input" if dialect == "responses" else "messages"
    body = AgentConversation.make(Corpus(1), 16, 1, 3000).in_dialect(dialect)
    first, size = int(dialect == "chat"), 5 if dialect == "responses" else 4
    gone, last_tokens = set(), api.count(path, model, **body)
    for start in range(first, first + 3 * size, size):
        for unit in range(start + 1, start + size - 1), (start, start + size - 1):
            gone.update(unit)
            expected = [item for place, item in enumerate(body[field]) if place not in gone]
            tokens = api.count(path, model, **body | {field: expected})
            for budget in last_tokens - 1, tokens:
                fitted = api.ok(f"{path}/fit", model, **body, fit={"tokens": budget}).json
                assert (fitted["request"][field], fitted["tokens"]) == (expected, tokens)
            last_tokens = tokens


def a_stride_keeps_the_prefix(api, model):
    body = AgentConversation.make(Corpus(2), 160, 0, 60_000).chat()
    messages = body["messages"]
    budget = api.count(CHAT, model, **body) // 4
    stride, firsts = budget // 4, []
    largest_unit = max(
        api.count(CHAT, model, messages=messages[start : start + 3]) for start in range(1, 160, 4)
    )
    for end in range(4, len(messages) + 1, 4):
        fitted = api.ok(
            f"{CHAT}/fit", model, messages=messages[:end], fit={"tokens": budget, "stride": stride}
        ).json
        firsts.append(next(each for each in fitted["request"]["messages"] if each["role"] == "assistant"))
        assert not fitted["changes"] or budget - stride - 2 * largest_unit <= fitted["tokens"] <= budget
    assert 8 <= sum(one != other for one, other in pairwise(firsts)) <= 14

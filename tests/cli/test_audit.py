import pytest

from bench.servers import free_port
from tests.support import command, mocks, tiny
from tests.support.oracles import chat_template_oracle


@pytest.fixture
def audit(tiny_dir):
    variables = {"TOKENCOUNT_MODELS_DIR": tiny_dir, "TOKENCOUNT_CATALOG": tiny_dir / "tiny.toml"}
    return lambda url, *more: command.in_process(
        "audit", "--model", "Tiny", "--url", url, *more, TOKENCOUNT_ENGINE_KEY="engine-key", **variables
    )


@pytest.fixture
def billing(api, tiny_dir):
    """An engine that renders with transformers and bills this much more."""
    render = chat_template_oracle(api.service.models.catalogue.require("Tiny"))

    def engine(extra, seen=None):
        def answer(path, headers, body):
            if seen is not None:
                seen.append((path, headers["Authorization"], body["model"], body["max_tokens"]))
            tokens = tiny.reference_count(render({"tools": None} | body, {}), tiny_dir / "test/tiny")
            return 200, {"usage": {"prompt_tokens": tokens + extra(body)}}

        return mocks.engine(answer)

    return engine


@pytest.mark.parametrize("ending", ["", "/v1/", "/v1/chat/completions"])
def test_an_engine_that_agrees_passes(audit, billing, ending):
    seen = []
    with billing(lambda _: 0, seen) as url:
        outcome = audit(url + ending, "--engine-model", "served")
    assert (outcome.exit_code, outcome.stdout.splitlines()[-1]) == (0, "Every count agrees.")
    assert outcome.stdout.startswith("Sending 6 requests")
    assert seen == [("/v1/chat/completions", "Bearer engine-key", "served", 1)] * 6


@pytest.mark.parametrize(
    ("extra", "verdict"),
    [
        (lambda _: 79, "A constant offset of +79 tokens"),
        (lambda body: "tools" in body, "3 of 6 counts differ"),
    ],
)
def test_a_difference_exits_1_and_a_constant_one_is_named(audit, billing, extra, verdict):
    with billing(extra) as url:
        outcome = audit(url)
    assert (outcome.exit_code, verdict in outcome.stdout) == (1, True)


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ((401, {}), "TOKENCOUNT_ENGINE_KEY"),
        ((400, "no engine-key"), "400"),
        ((200, {}), "no usage.prompt_tokens"),
    ],
)
def test_an_engine_that_gives_no_figure_never_passes(audit, answer, said):
    with mocks.engine(lambda *_: answer) as url:
        outcome = audit(url)
    assert (outcome.exit_code, said in outcome.output, "engine-key" in outcome.output) == (2, True, False)


def test_an_engine_that_is_not_there(audit):
    outcome = audit(f"http://127.0.0.1:{free_port()}")
    assert (outcome.exit_code, "cannot reach" in outcome.stderr) == (2, True)

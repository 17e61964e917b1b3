from tests.support import tiny
from tests.support.api import ANTHROPIC, CHAT, Api


def test_every_model_is_listed_with_its_readiness(api):
    listing = api.get("/v1/models").json
    ready = {model["id"]: model["ready"] for model in listing["data"]}
    assert (len(ready), ready["Tiny"], ready["Hy3-W8A16"]) == (12 + 6, True, False)
    assert (listing["first_id"], listing["last_id"]) == ("DeepSeek-V4-Pro-0813-3BIT-REAP", "Tiny-DeepSeek")
    assert all({CHAT, ANTHROPIC} <= set(model["endpoints"]) for model in listing["data"])


def test_each_model_has_its_state(own_model, tmp_path, eager_cache):
    tiny.write_model(tmp_path / "tencent/Hy3")  # Its template is not the pinned one.
    (tiny.write_model(tmp_path / "zai-org/GLM-5.2") / "tokenizer.json").write_text("{")
    api = own_model()
    expected = {
        "Own": ("ready", True),
        "Hy3-W8A16": ("differs", True),
        "MiMo-V2.5-W8A16": ("missing", False),
        "GLM-5.2-3BIT-REAP": ("broken", False),
    }
    listed = {model["id"]: (model["state"], model["ready"]) for model in api.get("/v1/models").json["data"]}
    assert {name: listed[name] for name in expected} == expected
    assert api.get("/v1/models/Hy3-W8A16").json["state"] == "differs"


def test_an_alias_gives_the_published_id(api):
    for alias in "Claude-Opus-5", "org/served-name":
        assert (
            api.ok(CHAT, alias, text="").json["model"] == api.get(f"/v1/models/{alias}").json["id"] == "Tiny"
        )
    assert api.get("/v1/models/not-claude-1").status_code == 404


def test_a_model_that_is_left_out_is_unknown_and_unlisted(tiny_settings):
    api = Api(**tiny_settings, models=("tiny-k3",))
    assert [model["id"] for model in api.get("/v1/models").json["data"]] == ["Tiny-K3"]
    assert api.refusal(CHAT, "Tiny", text="")[0] == api.refusal(CHAT, "claude-x", text="")[0] == 400


def test_ready_means_that_a_model_is_loaded(api, tmp_path):
    empty = Api(models_dir=tmp_path)
    assert [each.get(path, {}).status_code for each in (api, empty) for path in ("/healthz", "/readyz")] == [
        200,
        200,
        200,
        503,
    ]

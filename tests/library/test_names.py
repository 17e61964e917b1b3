"""The names that `load`, `pull` and the command take."""

import json
import pickle
import shutil
import subprocess
import sys

import pytest

import tokencount
from bench import servers
from tests.support import command, tiny
from tests.support.api import CHAT, Api, user
from tests.support.mocks import Hub


def test_an_id_an_alias_an_upstream_name_and_its_folder_are_one_model(tiny_models, api):
    names = "tiny-k3", "Test/K3", tiny_models / "test/k3", str(tiny_models / "test/k3")
    assert {tokencount.load(name).id for name in names} == {"Tiny-K3"}
    assert tokencount.load("claude-x").id == "Tiny"
    assert api.refusal(CHAT, "test/k3", text="")[0] == 400


def test_a_copy_of_a_known_models_folder_keeps_its_format(tiny_models, tmp_path):
    copy = tokencount.load(shutil.copytree(tiny_models / "test/deepseek", tmp_path / "deepseek"))
    assert copy.render([user("hi")]) == tokencount.load("Tiny-DeepSeek").render([user("hi")])


@pytest.mark.parametrize(
    ("config", "tokenizer_config", "window"),
    [
        ({"max_position_embeddings": 512}, {"model_max_length": 99}, 512),
        ({"text_config": {"max_position_embeddings": 256}}, {}, 256),
        ("{broken", {"model_max_length": 99}, 99),
        ({}, {"model_max_length": 10**30}, None),
    ],
)
def test_any_folder_loads_with_its_own_context_window(
    tmp_path, monkeypatch, config, tokenizer_config, window
):
    folder = tiny.write_model(tmp_path / "mine", config=tokenizer_config)
    (folder / "config.json").write_text(config if isinstance(config, str) else json.dumps(config))
    monkeypatch.chdir(tmp_path)
    pickled = pickle.dumps(tokencount.load("mine"))
    monkeypatch.chdir(folder)
    model = pickle.loads(pickled)
    assert (model.context_window, model.count("tea")) == (window, tiny.reference_count("tea", folder))


def test_the_list_of_models_shows_the_window_and_whether_there_is_a_template(own_model):
    described = own_model(None, config={"model_max_length": 77}).get("/v1/models/Own").json
    assert (described["max_input_tokens"], described["chat"]) == (77, False)
    assert own_model().get("/v1/models/Own").json["chat"] is True


@pytest.mark.parametrize(
    ("name", "error", "advice"),
    [
        ("glm-5.2", tokencount.UnknownModelError, "Did you mean GLM-5.2-3BIT-REAP?"),
        ("Tiny-DeepSeak", tokencount.UnknownModelError, "Did you mean Tiny-DeepSeek?"),
        ("someone/else", tokencount.UnknownModelError, "run `tokencount pull someone/else`"),
        ("\0" + "x" * 5000, tokencount.UnknownModelError, "The models are"),
        ("tencent/Hy3", tokencount.ModelUnavailableError, "`tokencount pull Hy3-W8A16`"),
    ],
    ids=lambda value: str(value)[:20].strip("\0"),
)
def test_an_error_says_what_was_meant_or_how_to_pull(tiny_models, name, error, advice):
    with pytest.raises(error) as caught:
        tokencount.load(name)
    assert advice in str(caught.value)


def test_any_model_is_pulled_and_counted_by_its_hub_name(tmp_path):
    folder = tiny.write_model(tmp_path / "hub/Someone/Small")
    (folder / "config.json").write_text('{"max_position_embeddings": 64}')
    expected = tiny.reference_count("tea", folder)
    with Hub(tmp_path / "hub").serving() as url:
        variables = {
            "HF_ENDPOINT": url,
            "HF_HOME": tmp_path / "hf",
            "TOKENCOUNT_MODELS_DIR": tmp_path / "models",
        }
        assert command.run("pull", "Someone/Small", **variables) == (0, "Someone/Small pulled\n")
        program = "import sys, tokencount; print(tokencount.pull('Someone/Small', models_dir=sys.argv[1]))"
        pulled = subprocess.check_output(
            [sys.executable, "-c", program, tmp_path / "other"],
            env=servers.environment(command.DIRECT | variables),
        )
    assert pulled.decode().strip() == str(tmp_path / "other/Someone/Small")
    counted = command.in_process("count", "--model", "someone/small", given="tea", **variables)
    assert counted.stdout.split() == [str(expected), "-"]
    model = tokencount.load("Someone/Small", models_dir=tmp_path / "other")
    assert (model.count("tea"), model.context_window) == (expected, 64)
    assert Api(models_dir=tmp_path / "models").refusal(CHAT, "Someone/Small", text="")[0] == 400


def test_a_folders_name_alone_does_not_make_it_a_built_in_model(tmp_path):
    assert tokencount.load(tiny.write_model(tmp_path / "Inkling")).id == "Inkling"
    with pytest.raises(tokencount.ConfigError, match="either Kimi"):
        tokencount.load(tiny.write_kimi(tmp_path / "mine"))

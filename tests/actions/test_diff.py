import json

from tests.support import command, tiny
from tests.support.api import ANTHROPIC, CHAT, assistant, image_bytes, image_part, system, tool_loop, user


def diff(api, before, after, path=CHAT):
    return api.post(
        f"{path}/diff", {"before": {"model": "Tiny", **before}, "after": {"model": "claude-x", **after}}
    )


def test_a_prompt_that_only_grows_is_all_shared(api):
    reply = diff(api, {"text": "<think>a"}, {"text": "<think>a<think>"}).json
    assert reply == {
        "model": "Tiny",
        "before_tokens": 2,
        "after_tokens": 3,
        "shared_tokens": 2,
        "notes": [],
        "first_difference": None,
    }


def test_the_template_is_named_where_it_is_the_cause(api, tiny_dir):
    loop = tool_loop(reasoning="Look it up.")
    reply = diff(api, {"messages": loop}, {"messages": [*loop, assistant("Green."), user("More?")]}).json
    shared = tiny.reference_count("<|start|>user\nhi<|end|><|start|>assistant", tiny_dir / "test/tiny")
    assert reply["shared_tokens"] in (shared, shared + 1)  # The line end may join the next.
    assert reply["first_difference"]["path"] == "template"
    assert reply["first_difference"]["before"].lstrip().startswith("<think>Look it up.")


def test_the_excerpts_start_at_a_whole_character(api):
    difference = diff(api, {"messages": [system("a🍵" * 99)]}, {"messages": [system("a🍶")]}).json[
        "first_difference"
    ]
    assert (difference["path"], difference["before"], difference["after"][:8]) == (
        "messages[0]",
        "🍵a" * 40,
        "🍶<|end|>",
    )


def test_images_are_in_the_counts_but_not_in_what_is_shared(api):
    body = {"messages": [user([image_part(image_bytes(56, 56))])]}
    reply = diff(api, body, body).json
    assert (reply["before_tokens"] - reply["shared_tokens"], reply["notes"]) == (4, ["estimated:image"])


def test_two_models_or_a_wrong_field_are_refused(api):
    assert diff(api, {"text": ""}, {"text": "", "model": "Tiny-K3"}).status_code == 400
    wrong = diff(api, {"messages": []}, {"messages": [user(5)]}, ANTHROPIC)
    assert (wrong.status_code, "after.messages[0].content" in wrong.json["error"]["message"]) == (422, True)


def test_the_command_prints_for_a_person_or_as_the_api_does(api, tiny_dir, tmp_path):
    bodies = [{"model": "Tiny", "messages": [user(said)]} for said in ("tea\x1b", "tea\n")]
    (tmp_path / "before.json").write_text(json.dumps(bodies[0]))
    variables = {"TOKENCOUNT_MODELS_DIR": tiny_dir, "TOKENCOUNT_CATALOG": tiny_dir / "tiny.toml"}

    def run(*flags):
        return command.in_process(
            "diff", tmp_path / "before.json", "-", *flags, given=json.dumps(bodies[1]), **variables
        )

    assert json.loads(run("--json").stdout) == diff(api, *bodies).json
    assert "They part in messages[0]:\n  before: \\x1b<|end|>" in run().stdout

"""The page as a whole: its address, its key, its curl command, the keyboard, phones and the dark."""

import json
import os
import shutil
import subprocess

import pytest
from playwright.sync_api import expect

from bench import servers
from bench.client import KEY
from tests.browser.playground import tiny_prompt
from tests.support.api import tool, user


def test_it_works_under_a_path_prefix(visit, tiny_dir, reference):
    with servers.tokencount(models_dir=tiny_dir, catalog=tiny_dir / "tiny.toml", path_prefix="/x") as server:
        playground = visit(f"{server.url}/x").sign_in()
        playground.box.fill("Tea")
        playground.expect_count(reference("Tea"))
        playground.button("Copy as curl").click()
        expect(playground["curl"]).to_have_text("Copied")
        assert f"'{server.url}/x/v1/tokenize'" in playground.page.evaluate("navigator.clipboard.readText()")
        assert all(sent.url.startswith(f"{server.url}/x") for sent in playground.requests)
        playground.page.close()  # Its idle connections would hold up the server's stop.


def test_the_policy_refuses_markup_from_strings(playground):
    script = "() => { try { document.body.innerHTML = '<b>'; } catch (error) { return error.name; } }"
    # In a tab of its own, since the refusal is a console error.
    other = playground.page.context.new_page()
    other.goto(playground.page.url)
    assert other.evaluate(script) == "TypeError"


def test_the_key_is_kept_for_the_tab_only(playground):
    page = playground.page
    page.reload()
    expect(playground.model).to_have_value("Tiny")
    assert page.context.storage_state() == {"cookies": [], "origins": []}
    other = page.context.new_page()
    other.goto(page.url)
    expect(other.get_by_label("API key")).to_have_value("")


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not on PATH")
@pytest.mark.parametrize("has_clipboard_api", [True, False], ids=["https", "plain http"])
def test_the_curl_command_gives_the_same_count(playground, reference, has_clipboard_api):
    if not has_clipboard_api:
        playground.page.evaluate("delete Navigator.prototype.clipboard")
    text = 'It\'s $HOME, `echo a`, $(echo b), \\n and "茶"!\nJSON\n'
    playground.box.fill(json.dumps({"system": text, "messages": [user("Tea?")]}, indent=1))
    expected = reference(tiny_prompt(("system", text), ("user", "Tea?")))
    playground.expect_count(expected)
    playground.button("Copy as curl").click()
    expect(playground["curl"]).to_have_text("Copied")
    playground.paste_clipboard()

    command = playground.box.input_value()
    assert KEY not in command
    variables = {"PATH": os.environ["PATH"], "TOKENCOUNT_API_KEY": KEY}
    done = subprocess.run(["sh"], input=command.encode(), env=variables, capture_output=True, check=True)
    assert json.loads(done.stdout) == {"input_tokens": expected}


def test_it_works_by_keyboard_alone(visit, server, reference):
    playground = visit(server.url)
    keyboard = playground.page.keyboard

    def tab_to(*element_ids):
        for element_id in element_ids:
            keyboard.press("Tab")
            expect(playground[element_id]).to_be_focused()

    keyboard.type(KEY)
    expect(playground.model).to_be_enabled()
    tab_to("model", "form", "open", "clear", "source")
    keyboard.type("Tea")
    playground.expect_count(reference("Tea"))
    for _ in playground["examples"].get_by_role("button").all():
        keyboard.press("Tab")
    tab_to("price", "curl", "tokens-tab")
    for view in "parts", "comparison", "tokens":
        keyboard.press("ArrowRight")
        expect(playground[view]).to_be_visible()
    tab_to("prompt")


def test_no_view_is_wider_than_a_phone(visit, server):
    playground = visit(server.url, viewport={"width": 320, "height": 640}).sign_in()
    playground.allow_failure(400)  # Tiny-Text counts no conversation.
    playground.paste(json.dumps({"messages": [user("x" * 300)], "tools": [tool("long_name_" * 10)]}))
    for name, content in ("Tokens", "prompt"), ("Where they go", "part-rows"), ("All models", "model-rows"):
        playground.open_view(name)
        expect(playground[content]).not_to_be_empty()
        overflows = playground.page.locator("html, .scroller").evaluate_all(
            "nodes => nodes.map((node) => node.scrollWidth - node.clientWidth)"
        )
        assert set(overflows) == {0}, name


def test_the_colours_follow_the_system(playground):
    def brightness(scheme):
        playground.page.emulate_media(color_scheme=scheme)
        colour = playground.page.evaluate("getComputedStyle(document.body).backgroundColor")
        return sum(map(int, colour.strip("rgb()").split(","))) / 3

    assert brightness("dark") < 50 < 200 < brightness("light")

"""The tokens, the parts, the comparison, the notes and the cost."""

import json

from playwright.sync_api import expect
from tokenizers import Tokenizer

from tests.browser.playground import tiny_prompt
from tests.support.api import image_bytes, image_part, system, tool, user
from tokencount.conversation import Note

SIGNS = "nodes => nodes.map((node) => getComputedStyle(node, '::before').content)"


def test_ids_show_on_hover_and_by_keyboard(playground, tiny_dir):
    tokenizer = Tokenizer.from_file(str(tiny_dir / "test/tiny/tokenizer.json"))
    hello, world, *cup = tokenizer.encode("Hello world🍵").ids
    playground.box.fill("Hello world🍵")
    playground.pieces.nth(1).hover()
    expect(playground["inspector"].locator("*")).to_have_text(["Token 2", '" world"', f"id {world}"])
    playground["prompt"].press("ArrowLeft")
    expect(playground["inspector"].locator("strong")).to_have_text(f"id {hello}")
    playground["prompt"].press("End")
    expect(playground["inspector"].locator("strong")).to_have_text("ids " + ", ".join(map(str, cup)))


def test_special_tokens_and_whitespace_are_visible(playground):
    playground.paste("<think>a b\tc\u200b\r\n")
    expect(playground.page.locator(".special")).to_have_text(["<think>"])
    expect(playground.page.locator(".spaces")).to_have_count(1)
    assert playground.page.locator(".sign").evaluate_all(SIGNS) == ['"→"', '"U+200B"', '"CR"', '"↵"']


def test_parts_are_sorted_and_set_against_the_window(playground, reference):
    long = "Find green tea. " * 20
    messages = [system("Hello"), user(long), user([image_part(image_bytes(1024, 768))])]
    playground.paste(json.dumps({"messages": messages}))
    total = reference(tiny_prompt(("system", "Hello"), ("user", long), ("user", ""))) + 1036
    playground.expect_count(total)
    expect(playground["window"]).to_contain_text(f"{total / 4096:.1%} of the 4,096-token context window")
    playground.open_view("Where they go")
    rows = playground["part-rows"].get_by_role("row")
    image = ["messages[2].content[0]", "Image", "1,036", f"{1036 / total:.1%}", "25.3%"]
    expect(rows.first.locator("th, td")).to_have_text(image)
    paths = ["messages[2].content[0]", "messages[1]", "template", "messages[0]", "messages[2]"]
    expect(rows.locator("th")).to_have_text(paths)
    expect(playground["kinds"].locator("li")).to_contain_text(["Image", "User", "Template", "System"])


def test_a_count_beyond_the_window_is_said_to_be(playground, reference):
    playground.box.fill("tea " * 5000)
    expect(playground["window"]).to_contain_text(f"Too long: {reference('tea ' * 5000) - 4096:,} tokens over")
    playground.model.select_option("Tiny-NFC")
    expect(playground["window"]).to_contain_text("not known")


def test_the_comparison_has_every_ready_model(playground, reference):
    playground.box.fill("Hello, world")
    playground.open_view("All models")
    names, counts = (playground["model-rows"].locator(tag) for tag in ("button", "strong"))
    expect(names).to_have_text(["Tiny", "Tiny-NFC", "Tiny-Text", "Tiny-DeepSeek", "Tiny-K2", "Tiny-K3"])
    expect(counts).to_have_text([str(reference("Hello, world"))] * 4 + ["12"] * 2)

    playground.box.fill("Hello")
    expect(counts).to_have_text([str(reference("Hello"))] * 4 + ["5"] * 2)
    playground.button("Tiny-K3").click()
    playground.expect_count(5)
    expect(playground.button("Tiny-K3")).to_have_attribute("aria-current", "true")


def test_a_model_that_refuses_leaves_the_comparison_standing(playground):
    playground.allow_failure(400)
    playground.paste(json.dumps({"input": "Tea?"}))
    playground.open_view("All models")
    expect(playground["model-rows"].locator("li").last).to_contain_text("Tiny-Text has no chat template")
    expect(playground["model-rows"].locator("strong")).to_have_count(5)


def test_notes_are_in_plain_words(playground):
    playground.paste(json.dumps({"input": "Tea?", "tools": [{"type": "web_search"}]}))
    expect(playground["notes"]).to_contain_text("such as web search, is left out")
    script = "async (notes) => notes.map((await import('./playground/notes.js')).inPlainWords)"
    assert set(playground.page.evaluate(script, [note.value for note in Note])).isdisjoint(Note)


def test_the_cost_follows_the_price(playground):
    playground.model.select_option("Tiny-K2")
    playground.box.fill("x" * 500)
    for price, cost in ("0.6", "$0.0003"), ("3000", "$1.50"), ("-1", "–"), ("", "–"):
        playground.page.get_by_label("$ per million").fill(price)
        expect(playground["cost"]).to_have_text(cost)


def test_markup_stays_text(playground):
    markup = '<img src="x" onerror="document.title = 1"><script>document.title = 1</script><b>bold</b>'
    playground.paste(json.dumps({"messages": [user(markup)], "tools": [tool(markup)]}))
    expect(playground["prompt"]).to_contain_text(markup)
    expect(playground["part-rows"]).to_contain_text(markup)
    playground.drop(markup, image_bytes(28, 28), "image/png")
    expect(playground["images"]).to_contain_text(markup)
    playground.drop(markup, b"\xff")
    playground.expect_problem(markup)
    expect(playground.page.locator("main :is(img, script, b)")).to_have_count(0)
    expect(playground.page).to_have_title("tokencount playground")


def test_a_400_kb_conversation_keeps_the_document_small(playground, reference):
    turns = [
        ("user", f"{number}: the quick brown fox asks the assistant to find tea.") for number in range(5000)
    ]
    body = json.dumps({"messages": [user(text) for _, text in turns]})
    assert len(body) > 400_000
    playground.paste(body)
    playground.expect_count(reference(tiny_prompt(*turns)))
    expect(playground["tokens-left-out"]).to_contain_text("Only the first 20,000 tokens are shown")

    first_page = playground["prompt"].text_content()
    playground.button("Next").click()
    expect(playground["tokens-pager"]).to_contain_text("Tokens 1,001–2,000 of 20,000")
    assert tiny_prompt(*turns).startswith(first_page + playground["prompt"].text_content())
    playground.open_view("Where they go")
    playground.button("Next").click()
    expect(playground["parts-pager"]).to_contain_text("Parts 51–100 of 5,001")
    assert playground.page.locator("*").count() < 5000

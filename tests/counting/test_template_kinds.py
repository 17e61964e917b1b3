"""Kinds of template that other makers ship: the prompt is that of transformers, and each note is true."""

import pytest
from transformers.utils.chat_template_utils import render_jinja_template

from tests.support.api import CHAT, assistant, call, result, system, tool, tool_loop, user

TOOLS = [tool()]
ARGUMENTS = {"q": "tea"}
DECLARED = "{{ tools | tojson if tools }}"
CALLS = "{% for c in m.tool_calls %}{{ c.function | tojson }}{% endfor %}"
SAID_AND_CALLED = tool_loop(ARGUMENTS, content="Wait.")
PARALLEL = [
    user("hi"),
    assistant("", tool_calls=[call(ARGUMENTS), call(ARGUMENTS, "call00002")]),
    result("Green."),
    result("Black.", "call00002"),
]
ANSWERED = [*SAID_AND_CALLED, assistant("Green."), user("Thanks.")]
LOST = ["omitted:block"]


def each_message(body):
    return "{% for m in messages %}" + body + "|{% endfor %}"


NEEDS_TOOLS = "{% for t in tools %}{{ t | tojson }}{% endfor %}" + each_message("{{ m.content }}" + CALLS)
CALLS_WITH_TOOLS = DECLARED + each_message("{{ m.content }}{% if tools %}" + CALLS + "{% endif %}")
CALLS_WITHOUT_TOOLS = DECLARED + each_message("{{ m.content }}{% if not tools %}" + CALLS + "{% endif %}")
SYSTEM_WITHOUT_TOOLS = DECLARED + each_message("{{ m.content if m.role != 'system' or not tools }}")
NEEDS_REASONING = DECLARED + each_message(
    "{{ raise_exception('Think.') if m.role == 'assistant' and m.reasoning_content is undefined }}"
    "{{ m.reasoning_content }}{{ m.content }}" + CALLS
)
FORGETS_PREAMBLES = each_message(
    "{% set answers = messages[loop.index:] | selectattr('role', 'eq', 'assistant') "
    "| rejectattr('tool_calls') | list %}{{ m.content if not (m.tool_calls and answers) }}" + CALLS
)
TOOLS_IN_A_FIRST_QUESTION = each_message(
    "{{ tools if loop.first and m.role in ('system', 'user') }}{{ m.content }}"
)
LAST_REPLY_AS_A_PREFIX = each_message("{{ m.content }}{% if not loop.last %}" + CALLS + "{% endif %}")
LAST_QUESTION = "{{ messages[0].content if messages[0].role == 'system' }}|{{ messages[-1].content | lower }}"
RERANKER = "Query: " + each_message("{{ m.content if m.role == 'query' }}")
ONLY_STRINGS = each_message("{% for c in m.tool_calls %}{{ '' + c.function.arguments }}{% endfor %}")


@pytest.mark.parametrize(
    ("template", "messages", "tools", "notes"),
    [
        (NEEDS_TOOLS, [system("One."), *ANSWERED], TOOLS, []),
        (NEEDS_TOOLS, PARALLEL, TOOLS, []),
        (CALLS_WITH_TOOLS, SAID_AND_CALLED, TOOLS, []),
        (CALLS_WITH_TOOLS, PARALLEL, TOOLS, []),
        (CALLS_WITH_TOOLS, tool_loop(ARGUMENTS, content=""), None, LOST),
        (CALLS_WITHOUT_TOOLS, SAID_AND_CALLED, None, []),
        (CALLS_WITHOUT_TOOLS, SAID_AND_CALLED, TOOLS, LOST),
        (SYSTEM_WITHOUT_TOOLS, [system("One."), user("hi")], None, []),
        (SYSTEM_WITHOUT_TOOLS, [system("One."), user("hi")], TOOLS, LOST),
        (NEEDS_REASONING, [system("One."), user("hi")], TOOLS, []),
        (NEEDS_REASONING, [user("hi"), assistant("Yes.", reasoning_content="Hm."), user("So?")], None, []),
        (NEEDS_REASONING, tool_loop(ARGUMENTS, content="", reasoning_content="Hm."), TOOLS, []),
        (FORGETS_PREAMBLES, [user("hi"), assistant("Yes."), *SAID_AND_CALLED * 2], None, []),
        (FORGETS_PREAMBLES, [*PARALLEL, assistant("Green."), user("Thanks.")], None, []),
        (FORGETS_PREAMBLES, ANSWERED, None, LOST),
        (TOOLS_IN_A_FIRST_QUESTION, [user("hi")], TOOLS, []),
        (TOOLS_IN_A_FIRST_QUESTION, [assistant("Welcome."), user("hi")], TOOLS, ["omitted:tool"]),
        (LAST_REPLY_AS_A_PREFIX, SAID_AND_CALLED, None, []),
        (LAST_REPLY_AS_A_PREFIX, SAID_AND_CALLED[:2], None, LOST),
        (LAST_QUESTION, [system("One."), user("Pick It Up")], None, []),
        (LAST_QUESTION, [user("hi"), user("Pick It Up")], None, LOST),
        (RERANKER, [user("hi")], None, LOST),
    ],
)
def test_the_prompt_is_that_of_transformers_and_only_a_loss_is_noted(
    own_model, template, messages, tools, notes
):
    (expected,), _ = render_jinja_template([messages], tools=tools, chat_template=template)
    reply = own_model(template).explain(CHAT, "Own", messages=messages, tools=tools)
    assert (reply["prompt"], reply["notes"]) == (expected, notes)


def test_a_template_that_needs_tools_refuses_only_a_conversation_without_them(own_model):
    api = own_model(NEEDS_TOOLS)
    status, message = api.refusal(CHAT, "Own", messages=[user("hi")])
    assert (status, message.rpartition(":")[0]) == (400, "tools: the model's chat template needs some")
    assert api.count(CHAT, "Own", text="<think>") == 1


def test_a_second_template_that_needs_tools_leaves_the_first_working(own_model):
    templates = {"default": each_message("{{ m.content }}"), "tool_use": NEEDS_TOOLS}
    api = own_model(None, config={"chat_template": templates})
    (expected,), _ = render_jinja_template([PARALLEL], tools=TOOLS, chat_template=NEEDS_TOOLS)
    reply = api.explain(CHAT, "Own", messages=PARALLEL, tools=TOOLS)
    assert (reply["prompt"], reply["notes"]) == (expected, [])
    assert api.prompt(CHAT, "Own", messages=[user("hi")]) == "hi|"


@pytest.mark.parametrize("template", ["Entry not found", "{{ raise_exception('No.') if messages }}"])
def test_a_template_that_takes_no_conversation_does_not_load(own_model, template):
    assert own_model(template).refusal(CHAT, "Own", messages=[user("hi")])[0] == 503


@pytest.mark.parametrize(
    ("sent", "shown", "notes"),
    [
        ('{"q":"\\u8336","n":[1.0,2e3]}', '{"q":"\\u8336","n":[1.0,2e3]}', []),
        (" { }\n", " { }\n", []),
        ({"q": "茶"}, '{"q": "茶"}', []),
        ("", "{}", []),
        ('{"q":', "{}", ["omitted:arguments"]),
    ],
)
def test_a_template_that_takes_only_strings_gets_arguments_as_sent(own_model, sent, shown, notes):
    api = own_model(each_message("{{ m.content }}") + ONLY_STRINGS)
    reply = api.explain(CHAT, "Own", messages=tool_loop(sent))
    assert (reply["prompt"], reply["notes"]) == (f"hi||Green.||{shown}||", notes)

"""From a request to its prompt. The tiny template shows everything, so each rule is a visible text."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import rules
from tests.support.api import (
    ANTHROPIC,
    CHAT,
    RESPONSES,
    SCHEMA,
    assistant,
    call,
    result,
    system,
    text,
    tool,
    tool_loop,
    user,
)
from tests.support.conversations import talks
from tests.support.damage import damaged_bodies, odd_schemas
from tests.support.tiny import CHAT_MODELS

USE = {"type": "tool_use", "id": "call00001", "name": "find", "input": {"q": "tea"}}
CALLING = ("assistant", '\nfind({"q": "tea"})')
every_format = pytest.mark.parametrize("model", CHAT_MODELS)


def prompt_of(*turns):
    return "".join(f"<|start|>{role}\n{said}<|end|>" for role, said in turns) + "<|start|>assistant\n<think>"


def tool_result(content, **more):
    return {"type": "tool_result", "tool_use_id": "call00001", "content": content, **more}


def test_developer_is_system_and_empty_messages_are_dropped(api):
    messages = [
        {"role": "developer", "content": "Be brief."},
        user(""),
        user([text("")]),
        assistant(),
        user("hi"),
    ]
    assert api.prompt(CHAT, messages=messages) == prompt_of(("system", "Be brief."), ("user", "hi"))


@every_format
def test_no_message_left_is_zero_or_with_tools_one_empty_user_turn(api, model):
    assert api.count(CHAT, model, messages=[user("")]) == 0
    with_a_letter = api.prompt(CHAT, model, messages=[user("Ω")], tools=[tool()])
    assert api.prompt(CHAT, model, messages=[], tools=[tool()]) == with_a_letter.replace("Ω", "")


def test_turns_are_never_merged_and_the_reply_prefix_follows_an_assistant(api):
    turns = [("user", "a"), ("user", "b"), ("system", "c"), ("assistant", "d")]
    messages = [{"role": role, "content": said} for role, said in turns]
    assert api.prompt(ANTHROPIC, messages=messages) == prompt_of(*turns)


def test_system_blocks_join_with_nothing_and_the_billing_block_is_dropped(api):
    blocks = [text("x-anthropic-billing-header: cc_version=1;"), text("Be "), text("brief.")]
    expected = prompt_of(("system", "Be brief."), ("user", "hi"))
    assert api.prompt(ANTHROPIC, system=blocks, messages=[user("hi")]) == expected


def test_tool_results_come_first_in_their_turn_and_their_texts_join_with_a_newline(api):
    turn = user([text("go on"), tool_result([text("a"), text("b")], is_error=True), tool_result(None)])
    expected = prompt_of(CALLING, ("tool", "a\nb"), ("tool", ""), ("user", "go on"))
    assert api.prompt(ANTHROPIC, messages=[assistant([USE]), turn]) == expected


def test_reasoning_reaches_the_template_which_decides_what_stays(api):
    thoughts = [{"type": "thinking", "thinking": word, "signature": "c2ln"} for word in ("Hm", "m.")]
    turn = assistant([*thoughts, {"type": "redacted_thinking", "data": "AAAA"}, text("Yes.")])
    expected = prompt_of(("assistant", "Yes."), ("user", "hi"), ("assistant", "<think>Hmm.</think>Yes."))
    assert api.prompt(ANTHROPIC, messages=[turn, user("hi"), turn]) == expected
    assert api.notes(ANTHROPIC, messages=[turn]) == []
    for field in "reasoning", "reasoning_content":
        turn = assistant("Yes.", **{field: "Hmm."})
        assert api.prompt(CHAT, messages=[turn, user("hi"), turn]) == expected


def test_documents_search_results_refusals_and_summaries_are_text(api):
    blocks = [
        {"type": "document", "title": "T", "context": "C", "source": {"type": "text", "data": "D|"}},
        {"type": "document", "source": {"type": "content", "content": [text("a"), text("b|")]}},
        {"type": "search_result", "title": "T", "source": "S", "content": [text("R|")]},
        {"type": "compaction", "content": "So far."},
    ]
    expected = prompt_of(("user", "T\nC\nD|a\nb|T\nS\nR|So far."))
    assert api.prompt(ANTHROPIC, messages=[user(blocks)]) == expected
    assert api.prompt(CHAT, messages=[assistant(refusal="No.")]) == prompt_of(("assistant", "No."))


def test_references_count_as_names_where_the_template_does_not_expand_them(api):
    references = [{"type": "tool_reference", "tool_name": name} for name in ("a", "b")]
    messages = [assistant([USE]), user([tool_result(references)])]
    assert api.prompt(ANTHROPIC, messages=messages) == prompt_of(CALLING, ("tool", "a\nb"))


def test_a_schema_keeps_its_nulls_and_key_order_but_a_tool_loses_its_own_nulls(api):
    sent = {
        "function": {"strict": None, "parameters": {"z": None, "a": 2**70}, "name": "n"},
        "type": "function",
    }
    shown = '{"function": {"parameters": {"z": null, "a": 1180591620717411303424}, "name": "n"}, "type'
    assert shown in api.prompt(CHAT, messages=[user("hi")], tools=[sent])


def test_other_dialects_tools_become_functions(api):
    flags = {"defer_loading": True, "strict": True, "cache_control": {"type": "ephemeral"}}
    shown = '"function": {"name": "n", "parameters": {}, "strict": true, "defer_loading": true}}'
    assert shown in api.prompt(ANTHROPIC, messages=[], tools=[flags | {"input_schema": {}, "name": "n"}])
    assert shown in api.prompt(RESPONSES, tools=[flags | {"type": "function", "parameters": {}, "name": "n"}])


def test_a_messages_own_tools_join_the_requests_except_on_kimi_k3(api):
    own = {"messages": [user("hi"), system(None, tools=[tool("late")])], "tools": [tool()]}
    assert api.prompt(CHAT, **own) == api.prompt(CHAT, messages=[user("hi")], tools=[tool(), tool("late")])
    in_place = api.prompt(CHAT, "Tiny-K3", **own)
    assert in_place.index("find") < in_place.index(">hi<") < in_place.index("late")


def test_legacy_functions_are_converted_and_their_calls_get_ids(own_model):
    api = own_model(
        "{% for m in messages %}{{ m.content }}{{ m.tool_calls }}{{ m.tool_call_id }};{% endfor %}{{ tools }}"
    )
    function = {"name": "find", "arguments": "{}"}
    legacy = [assistant(function_call=function), {"role": "function", "name": "find", "content": "ok"}] * 2
    modern = [
        m
        for n in "01"
        for m in (
            assistant(tool_calls=[call("{}", f"functions.find:{n}")]),
            result("ok", f"functions.find:{n}"),
        )
    ]
    expected = api.prompt(CHAT, "Own", messages=modern, tools=[tool()])
    assert api.prompt(CHAT, "Own", messages=legacy, functions=[tool()["function"]]) == expected


def test_a_result_with_no_id_answers_the_call_of_its_name(api):
    calls = assistant(tool_calls=[call(call_id=None, name=name) for name in "ab"])
    prompt = api.prompt(CHAT, "Tiny-K3", messages=[calls, result("B", None, name="b"), result("A", None)])
    assert 'tool="a" index="1"<|sep|>A' in prompt
    assert 'tool="b" index="2"<|sep|>B' in prompt


def test_thinking_may_be_text_parts(api):
    turn = assistant([{"type": "thinking", "thinking": [text("Hm"), text("m.")]}])
    assert api.prompt(CHAT, messages=[turn]) == prompt_of(("assistant", "<think>Hmm.</think>"))


def test_a_custom_tool_is_an_estimated_function_of_one_string(api):
    custom_call = {"id": "call00001", "type": "custom", "custom": {"name": "find", "input": "ls"}}
    body = {
        "messages": [assistant(tool_calls=[custom_call])],
        "tools": [{"type": "custom", "custom": {"name": "find"}}],
    }
    parameters = SCHEMA | {"properties": {"input": {"type": "string"}}, "required": ["input"]}
    function = {
        "messages": [assistant(tool_calls=[call({"input": "ls"})])],
        "tools": [tool("find", None, parameters)],
    }
    assert api.prompt(CHAT, **body) == api.prompt(CHAT, **function)
    assert api.notes(CHAT, **body) == ["estimated:tool"]


@pytest.mark.parametrize("arguments", ['{"q": "te', "[1]", "null", "NaN"])
def test_arguments_that_are_no_object_are_noted_unless_the_model_has_a_rule(api, arguments):
    assert api.prompt(CHAT, messages=tool_loop(arguments)) == api.prompt(CHAT, messages=tool_loop(""))
    assert api.notes(CHAT, messages=tool_loop(arguments)) == ["omitted:arguments"]
    for model in "Tiny-K3", "Tiny-DeepSeek":
        assert arguments in api.prompt(CHAT, model, messages=tool_loop(arguments))
        assert api.notes(CHAT, model, messages=tool_loop(arguments)) == []


def test_adjacent_responses_items_make_one_assistant_turn(api):
    thought = {
        "content": [{"type": "reasoning_text", "text": "Hm."}],
        "summary": [{"type": "summary_text", "text": "No"}],
    }
    items = [
        {"type": "reasoning", **thought},
        assistant("Looking."),
        {"type": "function_call", "call_id": "c", "name": "find", "arguments": '{"q":"tea"}'},
        {"type": "function_call_output", "call_id": "c", "output": "ok"},
    ]
    turn = ("assistant", '<think>Hm.</think>Looking.\nfind({"q": "tea"})')
    assert api.prompt(RESPONSES, instructions="Go.", input=items) == prompt_of(
        ("system", "Go."), turn, ("tool", "ok")
    )


@pytest.mark.parametrize(
    ("path", "block", "note"),
    [
        (
            ANTHROPIC,
            {"type": "document", "source": {"type": "base64", "data": "JVBERi0x"}},
            "omitted:document",
        ),
        (ANTHROPIC, {"type": "hologram\r\nX: y", "data": "AAAA"}, "omitted:block"),
        (ANTHROPIC, {"type": "compaction", "encrypted_content": "AAAA"}, "omitted:block"),
        (ANTHROPIC, USE, "omitted:block"),
        (CHAT, {"type": "input_audio", "input_audio": {"data": "AAAA"}}, "omitted:audio"),
        (CHAT, {"type": "file", "file": {"file_data": "AAAA"}}, "omitted:file"),
    ],
)
def test_what_cannot_be_counted_is_left_out_and_noted(api, path, block, note):
    body = {"messages": [user([text("hi"), block])]}
    assert (api.prompt(path, **body), api.notes(path, **body)) == (prompt_of(("user", "hi")), [note])


@every_format
def test_a_lone_surrogate_counts_as_the_replacement_character_wherever_it_stands(api, model):
    def body(cut, escaped):
        arguments = f'{{"{escaped}": ["{escaped}", "\\\\ud83d \\ud83d\\ude00"]}}'
        return {"messages": tool_loop(arguments, found=f"a{cut}"), "tools": [tool(cut, cut, {cut: cut})]}

    assert api.prompt(CHAT, model, **body("\ud83d", "\\ude00")) == api.prompt(
        CHAT, model, **body("\ufffd", "\ufffd")
    )


@every_format
@given(talks())
def test_the_dialects_agree(api, model, talk):
    rules.dialects_agree(api, model, talk)


@settings(max_examples=300)
@given(st.sampled_from(CHAT_MODELS), damaged_bodies())
def test_no_body_gets_a_server_error(api_with_options, model, request):
    rules.never_a_server_error(api_with_options, model, *request)


@settings(max_examples=200)
@given(st.sampled_from(["Tiny-K2", "Tiny-DeepSeek"]), odd_schemas)
def test_no_tool_schema_gets_a_server_error(api, model, schema):
    rules.never_a_server_error(
        api, model, CHAT, {"messages": [user("hi")], "tools": [tool(parameters=schema)]}
    )

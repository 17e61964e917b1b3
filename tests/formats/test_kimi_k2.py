"""Kimi K2.6's tools, with prompts written by hand from the rules of Moonshot's `tool_declaration_ts.py`."""

import json
from textwrap import dedent

import pytest

from tests.support.api import CHAT, tool, user

STRING, NUMBER = {"type": "string"}, {"type": "number"}
TURNS = "<|start|>user\nhi<|end|><|start|>assistant\n<think>"


@pytest.fixture
def prompt(api):
    return lambda *tools: api.prompt(CHAT, "Tiny-K2", messages=[user("hi")], tools=tools)


def declaring(functions):
    return f"# Tools\n\n## functions\nnamespace functions {{{dedent(functions)}}}\n{TURNS}"


def brew(**parameters):
    return tool("brew", "", parameters)


def test_functions_keep_their_order_and_an_empty_line_of_a_comment_stays_empty(prompt):
    bare = {"type": "function", "function": {"name": "boil"}}
    assert prompt(tool("steep", "Steep it.\n\nThen wait.", {"type": "object"}), bare) == (
        "# Tools\n"
        "\n"
        "## functions\n"
        "namespace functions {\n"
        "// Steep it.\n"
        "\n"
        "// Then wait.\n"
        "type steep = (_: {}) => any;\n"
        "type boil = (_: {}) => any;\n"
        "}\n"
        "<|start|>user\nhi<|end|><|start|>assistant\n<think>"
    )


def test_required_properties_come_first_then_optional_ones_then_other_keys(prompt):
    pot = {"type": "object", "properties": {"size": NUMBER, "clay": STRING}, "required": ["size"]}
    properties = {"water": NUMBER, "pot": pot, "leaf": STRING, "cups": NUMBER}
    tea = brew(properties=properties, required=["water", "leaf"], additionalProperties=STRING)
    assert prompt(tea) == declaring("""
        type brew = (_: {
          leaf: string,
          water: number,
          cups?: number,
          pot?: {
            size: number,
            clay?: string
          },
          [k: string]: string
        }) => any;
    """)


def test_parameters_are_an_object_whatever_their_type(prompt):
    assert prompt(brew(type="array", items=STRING)) == declaring("\ntype brew = (_: {}) => any;\n")


@pytest.mark.parametrize(
    ("schema", "written"),
    [
        (True, "any"),
        (False, "null"),
        ({}, "any"),
        ({"type": "integer"}, "number"),
        ({"type": "boolean"}, "boolean"),
        ({"type": "null"}, "null"),
        ({"type": ["integer", "object", "array"]}, "number | {} | Array<any>"),
        (
            {"type": ["string", "number", "boolean", "null"], "maxLength": 3},
            "string | number | boolean | null",
        ),
        ({"anyOf": [STRING | {"description": "Dropped.", "minLength": 1}, False]}, "string | null"),
        ({"anyOf": [NUMBER], "enum": ["a"], "type": "string", "minLength": 1}, "number"),
        ({"enum": ['6" pot', "绿", 2, 0.5, True, None]}, '"6" pot" | "绿" | 2 | 0.5 | True | None'),
        ({"enum": ["hot"], "type": "string", "minLength": 1}, '"hot"'),
        ({"enum": ["hot", None], "type": ["null", "string"]}, '"hot" | None'),
        ({"enum": [1, False], "type": ["number"]}, "1 | False"),
        ({"type": "object"}, "{}"),
        ({"type": "object", "additionalProperties": None}, "{}"),
        ({"type": "object", "additionalProperties": True}, "{\n    [k: string]: any\n  }"),
        ({"type": "object", "additionalProperties": False}, "{\n    [k: string]: never\n  }"),
        ({"type": "array"}, "Array<any>"),
        ({"type": "array", "items": {}}, "Array<any>"),
        ({"type": "array", "items": {"type": "array", "items": NUMBER}}, "Array<Array<number>>"),
    ],
)
def test_the_type_of_a_schema(prompt, schema, written):
    expected = declaring(f"\ntype brew = (_: {{\n  leaf?: {written}\n}}) => any;\n")
    assert prompt(brew(properties={"leaf": schema})) == expected


def test_a_property_has_its_description_then_its_constraints_then_its_default(prompt):
    leaf = {"pattern": "^\\w+$", "minLength": 2, "maxLength": 9, "minimum": 1, "default": "绿茶"}
    properties = {
        "cups": {"type": "integer", "minimum": 0, "maximum": 6, "default": 0},
        "heat": NUMBER | {"maximum": 99.5, "exclusiveMinimum": 0, "default": 80.0},
        "leaf": STRING | leaf | {"description": "Which tea.\n\nLoose only."},
        "milk": {"type": "boolean", "default": False},
        "note": STRING | {"default": None, "description": ""},
        "with": {"type": "array", "minItems": 1, "maxItems": 2, "default": [{"z": True, "a": None}]},
    }
    assert prompt(brew(properties=properties)) == declaring(r"""
        type brew = (_: {
          // maximum: 6, minimum: 0
          // Default: 0
          cups?: number,
          // maximum: 99.5
          // Default: 80.0
          heat?: number,
          // Which tea.

          // Loose only.
          // maxLength: 9, minLength: 2, pattern: ^\w+$
          // Default: "绿茶"
          leaf?: string,
          // Default: False
          milk?: boolean,
          note?: string,
          // maxItems: 2, minItems: 1
          // Default: [{"a": null, "z": true}]
          with?: Array<any>
        }) => any;
    """)


def test_an_arrays_item_is_indented_only_if_it_has_a_doc(prompt):
    cup = {"type": "object", "properties": {"ml": NUMBER}}
    items = {"bare": cup, "bounded": NUMBER | {"minimum": 1}, "described": cup | {"description": "A cup."}}
    properties = {name: {"type": "array", "items": item} for name, item in items.items()}
    assert prompt(brew(properties=properties)) == declaring("""
        type brew = (_: {
          bare?: Array<{
            ml?: number
          }>,
          bounded?: Array<
            // minimum: 1
            number
          >,
          described?: Array<
            // A cup.
            {
              ml?: number
            }
          >
        }) => any;
    """)


def test_definitions_are_interfaces_before_their_own_function(prompt):
    pot = {"type": "object", "description": "A pot.", "properties": {"clay": {"$ref": "#/$defs/Clay"}}}
    tray = {"type": "object", "$defs": {"Cup": NUMBER}, "properties": {"cup": {"$ref": "#/$defs/Cup"}}}
    parameters = {
        "$defs": {"Pot": pot, "Clay": {"enum": ["red"]}},
        "properties": {"pot": {"$ref": "#/$defs/Pot", "description": "Warmed."}, "tray": tray},
    }
    assert prompt(tool("pour", "Pour it.", parameters), brew()) == declaring("""
        interface Clay "red"
        // A pot.
        interface Pot {
          clay?: Clay
        }
        interface Cup number
        // Pour it.
        type pour = (_: {
          // Warmed.
          pot?: Pot,
          tray?: {
            cup?: Cup
          }
        }) => any;
        type brew = (_: {}) => any;
    """)


def test_parameters_that_refer_to_themselves_are_the_first_interface_and_in_key_order(prompt):
    parameters = {
        "$defs": {"Leaf": STRING},
        "properties": {"leaf": {"$ref": "#/$defs/Leaf"}, "again": {"$ref": "#"}},
        "required": ["leaf"],
    }
    assert prompt(brew(**parameters)) == declaring("""
        interface parameters {
          again?: parameters,
          leaf: Leaf
        }
        interface Leaf string
        type brew = (_: parameters) => any;
    """)


@pytest.mark.parametrize(
    "schema",
    [
        {"description": "No type."},
        {"oneOf": [STRING]},
        {"allOf": [STRING]},
        {"$ref": "#/$defs/Unknown"},
        {"$ref": "#/definitions/Leaf"},
        {"type": ["string", "date"]},
        {"enum": ["a", 1], "type": ["string", "integer"]},
        {"enum": [1], "type": "string"},
        {"enum": ["1"], "type": "number"},
        {"enum": [0.5], "type": "integer"},
        {"enum": [1], "type": ["boolean", "null"]},
    ],
    ids=json.dumps,
)
def test_one_schema_with_no_typescript_makes_every_tool_json_with_sorted_keys(prompt, schema):
    tools = [tool(), brew(properties={"leaf": schema}, **{"$defs": {"Leaf": STRING}})]
    assert prompt(*tools) == json.dumps(tools, sort_keys=True) + TURNS

from types import MappingProxyType

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.expressions import ExpressionError, parse, parse_template, render

NAMES = {"input": {"name": "Ann", "tags": ["é", 2], "none": None, "trap": "{{input.name}}"}}


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("{{ input.tags }}", ["é", 2]),
        ("{{input.none}}", None),
        (" {{input.tags}}", ' ["é", 2]'),
        ("{{input.name}}{{input.none}}{{true}}", "Anntrue"),
        ("<{{input.trap}}>", "<{{input.name}}>"),
        ("{{ '{{' }}x{{ '}}' }} }}", "{{x}} }}"),
        ('{"n":{{input.tags[1]}}}', '{"n":2}'),
        ("{{input.none.deep.trim() ?? 'default'}}", "default"),
        ({"{{key}}": [{"a": "{{input.name}}"}, 1, None]}, {"{{key}}": [{"a": "Ann"}, 1, None]}),
        ("", ""),
    ],
)
def test_rendering(template, value):
    assert render(template, NAMES) == value


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{{input.nmae}}", "input.nmae is missing: .* name, tags, none, trap. Did you mean 'name'"),
        ("{{input.none.x}}", "input.none is null"),
        ("{{input.tags[2]}}", "a list of 2"),
        ("{{input.a ?? input.b}}", "input.b is missing"),
        ("{{item}}", "names here are: input"),
        ("{{input.tags.trim()}}", "needs text, but input.tags is a list"),
        ("Dear {{input.name", "column 18 .* Close the template"),
        ("{{ }}", "Put a name"),
    ],
)
def test_errors(template, message):
    with pytest.raises(ExpressionError, match=message):
        render(template, NAMES)


def test_parts():
    assert parse_template("Hi {{ a.b }}{{c}}") == ("Hi ", parse("a.b"), parse("c"))


def test_any_mapping_comes_out_as_plain_data():
    assert render("={{run}}", {"run": MappingProxyType({"id": "r"})}) == '={"id": "r"}'


@settings(max_examples=200)
@given(st.lists(st.sampled_from(["{{", "}}", "{", "}", "'", "input", ".name", " ", "\n", "\\", "??"])).map("".join))
def test_any_template_is_either_refused_or_rendered(text):
    try:
        value = render(text, NAMES)
    except ExpressionError:
        assert "{{" in text
    else:
        assert (value == text) == ("{{" not in text)

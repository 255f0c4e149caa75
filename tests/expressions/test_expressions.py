import json
from collections.abc import Mapping

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.expressions import ExpressionError, parse, render

NAMES = {
    "output": {"kind": "bug", "confidence": 0.75, "items": [1, "two"], "length": 9, "due-by": " May ", "none": None},
    "visits": 1,
}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1 == 1.0", True),
        ("1 == true", False),
        ("'1' != 1", True),
        ("[1, [0]] == [1, [false]]", False),
        ("'1' < 2 || null < 1 || true > false", False),
        ("'a' < 'b' && -1.5e1 <= -15", True),
        ("true || false && false", True),
        ("!0 && !'' && ![] && !null", True),
        ("'' || 'other'", "other"),
        ("output.none ?? output.nope ?? 0 ?? 1", 0),
        ("output.confidence ?? 0 > 0.8", False),
        ("output.items[visits]", "two"),
        ("output.items[-1].length", 3),
        ("[output.items[2], output.items[true], output.items[0.5]]", [None] * 3),
        ("output.length", 9),
        ("output['due-by'] == output.due-by", True),
        ("output.due-by.trim().toUpperCase()", "MAY"),
        ("output.kind.startsWith('b') && 'AB'.toLowerCase().endsWith('b')", True),
        ("[output.items.includes('two'), output.items.includes(true), 'a1'.includes(1)]", [True, False, False]),
        ("[visits.trim(), visits.includes(1)]", [None, False]),
        ("output.kind.__class__", None),
        ("nope.deeper[0]", None),
        (r"'it\'s\n\u00e9\ud83d\ude42'", "it's\né🙂"),
    ],
)
def test_values(text, value):
    assert json.dumps(parse(text).evaluate(NAMES)) == json.dumps(value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a = 1", "column 3 .* Write `==`"),
        ("a and b", "Write `&&`"),
        ("not a", "Write `!`"),
        ("a.startswith('x')", "Did you mean 'startsWith'"),
        ("a.trim(1)", r"Write `.trim\(\)`"),
        ("len(a)", "no functions"),
        ("a + 1", "no arithmetic"),
        ("1 < a < 3", "two values at a time"),
        ("a == 'x", "Close the text"),
        ("(a", "Close the bracket"),
        ("{{a}}", "Leave the braces out"),
        ("a &&\n&& b", "line 2, column 1"),
        ("", "Write a value"),
        ("1e999", "too large"),
        (r"'\d'", "unknown escape"),
    ],
)
def test_errors_give_the_way_out(text, message):
    with pytest.raises(ExpressionError, match=message):
        parse(text)


@pytest.mark.parametrize("opening", ["(", "[", "!", "a[", "a.includes("])
def test_deep_nesting_is_refused(opening):
    with pytest.raises(ExpressionError, match="64 levels"):
        parse(opening * 5000)


def test_the_deepest_nesting_and_long_chains_work():
    assert parse("(0 || 1 && true == null ?? " * 64 + "true" + ").trim() ?? true" * 64).explain({}).holds
    assert parse(" || ".join(["a"] * 10_000) + " || 7").explain({}).holds
    assert parse("a" + ".b.trim()" * 5000).evaluate({}) is None


def test_references():
    found = parse("nodes.a.output['kind'] == input[index].x[0].trim().length").references()
    assert found == [("nodes", "a", "output", "kind"), ("input", None, "x", 0), ("index",)]


@pytest.mark.parametrize(
    ("text", "holds", "reason"),
    [
        ("output.kind == 'bug' && output.confidence >= 0.8", False, "output.confidence is 0.75, not >= 0.8"),
        ("output.nope || output.kind == 'bug'", True, "output.kind is 'bug'"),
        ("output.kind != 'bug'", False, "output.kind is 'bug'"),
        ("3 > visits", True, "visits is 1, which is < 3"),
        ("visits == '1'", False, "visits is 1, not '1' (a number against text)"),
        ("!output.items.includes(3)", True, "output.items does not include 3"),
    ],
)
def test_reasons(text, holds, reason):
    verdict = parse(text).explain(NAMES)
    assert (verdict.holds, verdict.reason) == (holds, reason)


def test_reads_hold_what_was_evaluated_and_stay_short():
    verdict = parse("n && long || never").explain({"n": [1], "long": "x" * 9999})
    assert verdict.reads == {"n": [1], "long": "x" * 199 + "…"}


def test_a_lazy_mapping_is_asked_only_for_what_is_named():
    class Nodes(Mapping):
        __iter__ = __len__ = None

        def __getitem__(self, key):
            return {"output": key}

    assert parse("nodes.a.output == 'a'").explain({"nodes": Nodes()}).holds
    assert render("{{nodes.b.output}}", {"nodes": Nodes()}) == "b"


operands = st.sampled_from(["output", "output.items", "output.kind", "visits", "nope", "0", "1.5", "'a'", "null"])
forms = ["!{}", "({})", "[{}, {}]", "{}[{}]", "{}.length", "{}.trim()", "{}.includes({})", "{}{}", "'{}"]
forms += [f"{{}} {sign} {{}}" for sign in ("==", "<", ">=", "&&", "||", "??")]
expressions = st.recursive(operands, lambda inner: st.builds(str.format, st.sampled_from(forms), inner, inner))


@settings(max_examples=400)
@given(expressions | st.text() | st.text("a1.'\"\\u[](){}!&|?=<, -"))
def test_any_text_is_either_refused_or_has_a_value(text):
    try:
        expression = parse(text)
    except ExpressionError as error:
        assert "column" in str(error)
        return
    value = expression.evaluate(NAMES)
    assert expression.explain(NAMES).holds == (value not in (None, False, "", []))
    assert render("{{ (" + text + ") ?? null }}", NAMES) == value

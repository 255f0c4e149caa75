import pytest

from workbench.definitions.schemas import resolve_ref, schema_faults, violations


def test_violations_name_the_path_and_are_bounded():
    schema = {"properties": {"rows": {"items": {"$ref": "#/$defs/n"}}}, "$defs": {"n": {"type": "integer"}}}
    assert schema_faults(schema) == violations(schema, {"rows": [1]}) == []
    found = violations(schema, {"rows": [1] + ["x" * 9999] * 99})
    assert found[0].startswith("rows[1]: ") and found[0].endswith("'integer'.")
    assert len(found) == 10 and max(map(len, found)) < 400


@pytest.mark.parametrize(
    ("name", "good"),
    [("date", "2026-01-05"), ("date-time", "2026-01-05T09:30:00Z"), ("email", "a@b.example"), ("uri", "urn:a")],
)
def test_formats_are_checked(name, good):
    assert not violations({"format": name}, good)
    assert violations({"format": name}, "soon")


def test_a_runaway_pattern_is_cut_short():
    assert "too long" in violations({"pattern": "^(a|aa)+$"}, "a" * 80 + "!")[0]


def test_patterns_for_keys():
    schema = {"patternProperties": {r"^\p{Lu}": {"type": "integer"}}, "additionalProperties": False}
    assert schema_faults(schema) == violations(schema, {"É": 1}) == []
    assert len(violations(schema, {"É": "x", "e": 1})) == 2


def test_a_reference_to_another_file_is_not_followed(tmp_path):
    (other := tmp_path / "other.json").write_text("{}")
    schema = {"$ref": other.as_uri()}
    assert [where for where, _ in schema_faults(schema)] == [("$ref",)]
    assert "points to nothing" in violations(schema, 1)[0]


@pytest.mark.parametrize(
    ("ref", "target"),
    [
        ("#/$defs/name", {"type": "string"}),
        ("#/$defs/a~1b", True),
        ("#/anyOf/0", {"type": "null"}),
        ("#/$defs/missing", None),
        ("#/anyOf/first", None),
        ("#/$defs/a~1b/deeper", None),
        ("#anchor", None),
        ("other.json#/name", None),
    ],
)
def test_a_ref_is_resolved_within_its_schema(ref, target):
    schema = {"$defs": {"name": {"type": "string"}, "a/b": True}, "anyOf": [{"type": "null"}]}
    assert resolve_ref(schema, ref) == target


@pytest.mark.parametrize(
    ("step", "good", "bad"),
    [(0.01, [19.99, 0.07, 1e308, 10**400, "x", True], [19.995, 1e-9]), (0.1, [0.3], [0.1 + 0.2]), (3, [9.0], [10])],
)
def test_a_multiple_is_exact(step, good, bad):
    assert [value for value in good + bad if violations({"multipleOf": step}, value)] == bad


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        ("^[a-z]+$", "abc", "abc\n"),
        (r"^[$]\$$", "$$", "$$\n"),
        (r"^\d+$", "42", "٤٢"),
        (r"^[\D]\D$", "٤x", "4x"),
        (r"^[\w-.]+$", "a-b.c_", "é"),
        (r"^[+-\d]+$", "+-1", ","),
        (r"^\W[\W]$", "é`", "_`"),
        (r"^\s[\s]\S$", "\ufeff\u2003\x85", "\x85 x"),
        (r"\bcole", "école", "ecole"),
        ("^.$", "😀", "\r"),
        (r"^\p{Lu}\p{Letter}\p{Script=Greek}\P{L}$", "Éßπ1", "éßπ1"),
        (r"^(?<twice>\w)\k<twice>$", "aa", "ab"),
        (r"^\u{1F600}\uD83D\uDE00[\u{41}-\u{43}]\cJ$", "😀😀B\n", "😀😀D\n"),
        ("^[^]a[]?$", "\na", "\nab"),
        (r"(?i)^(?P<word>yes)\Z", "YES", "no"),
        ("(?ms)^b.c$", "a\nb\nc\nd", "ab\nc"),
    ],
)
def test_patterns_follow_ecma_262_wherever_they_stand(pattern, good, bad):
    assert not violations({"pattern": pattern}, good) and violations({"pattern": pattern}, bad)
    by_pattern = {"patternProperties": {pattern: True}}
    for schema in [
        {"propertyNames": {"pattern": pattern}},
        by_pattern | {"additionalProperties": False},
        {"allOf": [{"$ref": "#/$defs/a"}], "$defs": {"a": by_pattern}, "unevaluatedProperties": False},
    ]:
        assert schema_faults(schema) == []
        assert not violations(schema, {good: 1}) and violations(schema, {bad: 1})


def test_only_the_parts_that_apply_evaluate_a_property():
    schema = {
        "if": {"properties": {"paid": {"const": True}}},
        "then": {"properties": {"receipt": {}}},
        "else": {"properties": {"paid": {}, "due": {}}},
        "unevaluatedProperties": {"type": "null"},
    }
    assert not violations(schema, {"paid": True, "receipt": 1, "due": None})
    assert not violations(schema, {"paid": False, "due": 1})
    assert "'due'" in violations(schema, {"paid": True, "due": 1})[0]


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("date", ["2024-02-29"], ["2026-02-29", "20260101", "2026-01-01\n"]),
        ("time", ["08:30:06.2z", "15:59:60-08:00"], ["08:30:06", "22:59:60Z", "01:02:03+00:60"]),
        ("date-time", ["2026-12-31t23:59:60Z"], ["2026-12-31 10:00:00Z", "2026-13-01T10:00:00Z"]),
        ("duration", ["P4DT12H30M5S", "P2W", "PT0.5S"], ["P", "PT", "P1DT", "P1H", "P1Y2W", "3 days", "P٢D"]),
        ("hostname", ["a", "mail-1.example.com"], ["", "-a.com", "a_b.com", "a..b", "a b", "a" * 64, "a.com\n"]),
        ("email", ["o'n+x@a.co", '"a b"@a.co', "a@[IPv6:::1]"], ["@", "a@", "a b@c.d", "a..b@c.d", "a@b@c", "a@[1]"]),
        ("idn-email", ["zoë@bücher.example"], ["zoë@", "z ë@a.b"]),
        ("uri", ["http://u:p@[::1]:80/a%20b?c=/?#d", "urn:a:b"], ["/a", "http://a/<b>", "http://a:x/", "a:%zz", "a:é"]),
        ("uri-reference", ["", "../a?b", "#c", "//a/b"], ["a b", "1:b", "\\a"]),
        ("iri", ["http://bücher.example/é"], ["é"]),
        ("uuid", ["2EB8AA08-aa98-11ea-b4aa-73b441d16380"], ["2eb8aa08-aa98-11ea-b4aa-73b4-41d16380"]),
        ("ipv4", ["192.0.2.1"], ["192.0.2.256", "1.2.3"]),
        ("ipv6", ["2001:db8::1"], ["2001:db8::1%eth0", "1::2::3"]),
        ("json-pointer", ["", "/a~1b/0"], ["a", "/~2"]),
    ],
)
def test_a_format_takes_only_what_its_standard_allows(name, good, bad):
    assert [text for text in good + bad if violations({"format": name}, text)] == bad

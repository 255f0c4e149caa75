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

from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from workbench.definitions.schemas import is_plain

KEYS = "type properties additionalProperties items required enum const title format minimum minLength maxItems a"
scalars = st.sampled_from([None, True, -1, 0, 2, 1.5, "object", "string", "a"])
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=2),
)


@settings(max_examples=600)
@given(st.dictionaries(st.sampled_from(KEYS.split()), values, min_size=1, max_size=2))
def test_a_schema_known_on_sight_is_valid(schema):
    assert not is_plain(schema) or Draft202012Validator(Draft202012Validator.META_SCHEMA).is_valid(schema)


def test_an_everyday_schema_is_known_on_sight():
    assert is_plain(
        {"type": "object", "properties": {"a": {"type": ["number", "null"], "minimum": 0}}, "required": ["a"]}
    )

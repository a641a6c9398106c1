import json

from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_sopbench.core.json_data import canonical_json, compact_json, parse_json

TEXT = st.text(st.characters(codec=None, exclude_categories=()))
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | TEXT,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(TEXT, inner, max_size=4),
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(VALUES)
def test_the_quick_json_functions_agree_with_the_standard_library(value):
    text = json.dumps(value, sort_keys=True, separators=(",", ":"))
    assert canonical_json(value) == text
    assert compact_json(value) == json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    assert repr(parse_json(text)) == repr(json.loads(text))

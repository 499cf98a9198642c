from datetime import date
from functools import reduce

import pytest
from pydantic import BaseModel

from search_o1.core.answer_schema import checked, complaint


class Person(BaseModel):
    born: date


class Firm(BaseModel):
    founder: Person
    owners: list[Person]


def test_references_and_formats_are_checked():
    schema = checked(Firm.model_json_schema())
    assert complaint(schema, '{"founder": {"born": "1867-11-07"}, "owners": []}') is None
    assert complaint(schema, '{"founder": {"born": "long ago"}, "owners": []}').startswith("at /founder/born")


DOUBLING = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(14)} | {"d14": {}}
UNEVALUATED = reduce(lambda inner, _: {"allOf": [inner], "unevaluatedProperties": False}, range(20), {})


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ({"$ref": "#/$defs/d0", "$defs": DOUBLING}, "parts"),
        (UNEVALUATED, "parts"),
        ({"items": {"$ref": "#"}}, "recursive"),
        (reduce(lambda inner, _: {"items": inner}, range(200), {}), "deep"),
        ({"items": {"$id": "inner", "$ref": "#"}}, "inner"),
        ({"$dynamicRef": "#node"}, "dynamic"),
        ({"$ref": "other.json"}, "itself"),
        ({"$ref": "#/$defs/missing"}, "itself"),
        ({"pattern": "(?=a)"}, "lookaround"),
    ],
)
def test_a_schema_that_could_stall_a_worker_is_refused(schema, cause):
    with pytest.raises(ValueError, match=cause):
        checked(schema)

"""Answers that must fit a user's JSON Schema."""

import json
from typing import Any

import jsonschema_rs
from pydantic_core import from_json

from search_o1.core.text import clean

MAX_SCHEMA_CHARS = 20_000


def _validator(schema: dict[str, Any]) -> Any:
    # A schema is a user's text: it may not make us fetch a `$ref`, nor run a pattern that backtracks without end.
    return jsonschema_rs.validator_for(schema, offline=True, pattern_options=jsonschema_rs.RegexOptions())


def checked(schema: dict[str, Any]) -> dict[str, Any]:
    text = json.dumps(schema, ensure_ascii=False, allow_nan=False)
    if len(text) > MAX_SCHEMA_CHARS or clean(text) != text or "\\u0000" in text:
        raise ValueError(f"a schema may have up to {MAX_SCHEMA_CHARS:,} characters, and no NUL")
    try:
        _validator(from_json(text))
    except ValueError as error:
        raise ValueError(f"not a self-contained JSON Schema ({str(error).splitlines()[0]})") from None
    return schema


def complaint(schema: dict[str, Any], answer: str) -> str | None:
    """Why the answer does not fit, or None if it does."""
    try:
        value = from_json(answer, allow_inf_nan=False)
    except ValueError as error:
        return f"it is not JSON ({error})"
    fault = next(_validator(schema).iter_errors(value), None)
    return f"at /{'/'.join(map(str, fault.instance_path))}, {fault.message[:300]}" if fault else None

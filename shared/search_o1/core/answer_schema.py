"""Answers that must fit a user's JSON Schema."""

import json
from typing import Any
from urllib.parse import unquote

import jsonschema_rs
from pydantic_core import from_json

from search_o1.core.text import clean

MAX_SCHEMA_CHARS = 20_000
MAX_PARTS = 5_000
MAX_DEPTH = 50


def checked(schema: dict[str, Any]) -> dict[str, Any]:
    _check_cost(schema)
    text = json.dumps(schema, ensure_ascii=False, allow_nan=False)
    if len(text) > MAX_SCHEMA_CHARS or clean(text) != text or "\\u0000" in text:
        raise ValueError(f"a schema may have up to {MAX_SCHEMA_CHARS:,} characters, and no NUL")
    try:
        _validator(from_json(text))
    except ValueError as error:
        cause = str(error).splitlines()[0]
        raise ValueError(f"not a JSON Schema (2020-12) whose patterns have no lookaround: {cause}") from None
    return schema


def complaint(schema: dict[str, Any], answer: str) -> str | None:
    """Why the answer does not fit, or None if it does."""
    try:
        value = from_json(answer, allow_inf_nan=False)
    except ValueError as error:
        return f"it is not JSON ({error})"
    fault = next(_validator(schema).iter_errors(value), None)
    return f"at /{'/'.join(map(str, fault.instance_path))}, {fault.message[:300]}" if fault else None


def _validator(schema: dict[str, Any]) -> Any:
    # A schema is a user's text: it may not make us fetch a `$ref`, nor run a pattern that backtracks without end.
    patterns = jsonschema_rs.RegexOptions()
    return jsonschema_rs.Draft202012Validator(schema, offline=True, validate_formats=True, pattern_options=patterns)


def _check_cost(schema: dict[str, Any]) -> None:
    """Checking an answer cannot be interrupted, and a few references that name each other can make it take hours."""
    todo: list[tuple[Any, int]] = [(schema, 1)]
    for _ in range(MAX_PARTS):
        part, depth = todo.pop()
        if depth > MAX_DEPTH:
            raise ValueError(f"a schema may not be recursive, or nested more than {MAX_DEPTH} deep")
        inner = _inner(part, schema) if isinstance(part, dict) else part
        todo += [(item, depth + 1) for item in inner if isinstance(item, dict | list)]
        if not todo:
            return
    raise ValueError(f"a schema may have up to {MAX_PARTS:,} parts, counting each use of a $ref")


def _inner(part: dict[str, Any], schema: dict[str, Any]) -> list[Any]:
    """What a validator visits next."""
    words = {key: value for key, value in part.items() if isinstance(value, str)}
    if words.keys() & {"$dynamicRef", "$recursiveRef"} or ("$id" in words and part is not schema):
        raise ValueError("a schema may not have a dynamic reference or an inner $id")
    inner = [*part.values(), *([_resolve(words["$ref"], schema)] if "$ref" in words else [])]
    return inner * (2 if part.keys() & {"unevaluatedProperties", "unevaluatedItems"} else 1)


def _resolve(reference: str, schema: dict[str, Any]) -> Any:
    start, *path = unquote(reference).split("/")
    try:
        target: Any = {"#": schema}[start]
        for key in path:
            target = target[int(key) if isinstance(target, list) else key.replace("~1", "/").replace("~0", "~")]
    except (LookupError, TypeError, ValueError):
        raise ValueError("each $ref must point into the schema itself, like #/$defs/name") from None
    return target

"""Scoring a program by LiveCodeBench's tests."""

import base64
import io
import json
import pickle
import zlib
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from typing import Any, NoReturn

from search_o1.evaluation.sandbox import Sandbox
from search_o1.evaluation.tables import Row

MAX_TEST_BYTES = 2**30


@dataclass(frozen=True)
class Case:
    input: str
    output: str
    function: str | None
    """None for a test through standard input, and empty if the problem does not name its function."""


class _TextOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise ValueError("they hold pickled code")


def cases(row: Row) -> list[Case]:
    """The public tests, then the private ones."""
    try:
        function = str(dict(_decoded(row.get("metadata"))).get("func_name") or "")
        found = [
            Case(str(test["input"]), str(test["output"]), function if test.get("testtype") == "functional" else None)
            for column in ("publictestcases", "privatetestcases")
            for test in _decoded(row.get(column))
        ]
    except (ValueError, TypeError, KeyError, EOFError, pickle.UnpicklingError, zlib.error) as error:
        raise row.error(f"its tests cannot be read ({error}).") from None
    if not found:
        raise row.error('there are no tests. Give `public_test_cases` as [{"input": "…", "output": "…"}].')
    return found


def _decoded(value: Any) -> Any:
    if not isinstance(value, str):
        return value or []
    if not value.lstrip().startswith(("[", "{")):
        value = _TextOnly(io.BytesIO(zlib.decompressobj().decompress(base64.b64decode(value), MAX_TEST_BYTES))).load()
    return json.loads(value)


def failure(sandbox: Sandbox, code: str, row: Row) -> str:
    """Why the program fails, or nothing if it passes every test."""
    if not code:
        return "No program."
    for number, case in enumerate(cases(row), 1):
        status, output = sandbox.run(code, case.input, case.function)
        if status or not _matches(output, case):
            return f"Test {number}: {output if status else 'wrong answer'}"
    return ""


def _matches(output: str, case: Case) -> bool:
    try:
        if case.function is not None:
            return bool(json.loads(output) == json.loads(case.output))
        lines = zip(output.strip().split("\n"), case.output.strip().split("\n"), strict=True)
        return all(ours.strip() == theirs.strip() or _numbers(ours) == _numbers(theirs) for ours, theirs in lines)
    except (ValueError, InvalidOperation, RecursionError):
        return False


def _numbers(line: str) -> list[Decimal]:
    return [Decimal(word) for word in line.split()]

"""Reading and writing files of rows: CSV, JSON, JSON Lines and Parquet."""

import csv
import gzip
import io
import json
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from itertools import islice, zip_longest
from pathlib import Path
from types import ModuleType
from typing import Any

from search_o1.core.text import clean
from search_o1.errors import UserError

QUESTION_COLUMNS = ("question", "problem", "questioncontent", "query", "questions")
TITLE_ROWS = 50

_NO_DELIMITER = "\x1f"  # in a file of one column, commas and semicolons belong to the questions
_QUOTING = "Put quotes around a cell that holds the delimiter or a quote, and double the quotes inside it."
_SPACE = re.compile(r"\s*")


@dataclass(frozen=True)
class Row:
    place: str
    """For messages, as in `file.csv, line 3`."""
    cells: dict[str, Any]

    @cached_property
    def columns(self) -> dict[str, Any]:
        return {column(name): value for name, value in self.cells.items()}

    def get(self, *columns: str) -> Any:
        """The first of these cells that holds something."""
        return next((value for name in columns if not _empty(value := self.columns.get(name))), None)

    def error(self, cause: str) -> UserError:
        return UserError(f"{self.place}: {cause}")


def column(name: str) -> str:
    """`Correct Answer`, `correct_answer` and `correctAnswer` are one column."""
    return re.sub(r"[\W_]", "", name).casefold()


def extra(module: str) -> ModuleType:
    try:
        return import_module(module)
    except ModuleNotFoundError:
        raise UserError(f"This file needs {module}. Install search-o1 with its `eval` extra.") from None


def read(path: Path) -> list[Row]:
    try:
        rows = [row for row in _rows(path) if not all(map(_empty, row.cells.values()))]
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path}, line {line}: this is not UTF-8 text. Save it as CSV UTF-8 or JSON.") from None
    except json.JSONDecodeError as error:
        raise UserError(f"{path}, line {error.lineno}: this is not valid JSON ({error.msg}).") from None
    except (OSError, EOFError, ValueError, RecursionError, zlib.error) as error:
        raise UserError(f"{path} cannot be read: {' '.join(str(error).split())}") from None
    if not rows:
        raise UserError(f"{path} holds no questions.")
    return rows


def _rows(path: Path) -> Iterator[Row]:
    if path.suffix.lower() == ".parquet":
        return _items(path, extra("pyarrow.parquet").read_table(path).to_pylist())
    packed = path.suffix.lower() == ".gz"
    text = (gzip.decompress(path.read_bytes()) if packed else path.read_bytes()).decode("utf-8-sig")
    suffix = Path(path.stem if packed else path).suffix.lower()
    return _json(path, text) if suffix in (".json", ".jsonl", ".ndjson") else _csv(path, text)


def _json(path: Path, text: str) -> Iterator[Row]:
    """One reader for both kinds, because people give either name to either."""
    decoder, end, line = json.JSONDecoder(parse_constant=lambda _: None), 0, 1
    while space := _SPACE.match(text, end):
        if (start := space.end()) == len(text):
            return
        line += space[0].count("\n")
        value, end = decoder.raw_decode(text, start)
        if isinstance(value, dict) and len(lists := [v for v in value.values() if _is_table(v)]) == 1:
            value = value if Row("", value).get("output", *QUESTION_COLUMNS[:-1]) else lists[0]  # {"data": […]}
        yield from _items(path, value) if isinstance(value, list) else [_row(f"{path}, line {line}", value)]
        line += text.count("\n", start, end)


def _is_table(value: Any) -> bool:
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, dict) and Row("", first).get(*QUESTION_COLUMNS) is not None


def _items(path: Path, items: list[Any]) -> Iterator[Row]:
    return (_row(f"{path}, item {number}", item) for number, item in enumerate(items, 1))


def _row(place: str, value: Any) -> Row:
    if not isinstance(value, dict | str):
        raise UserError(f'{place}: expected an object such as {{"question": "…"}}.')
    return Row(place, value if isinstance(value, dict) else {"question": value})


def _csv(path: Path, text: str) -> Iterator[Row]:
    csv.field_size_limit(2**31 - 1)
    headers = [
        (delimiter, number, cells)
        for delimiter in (_NO_DELIMITER, ",", ";", "\t", "|")
        for number, cells in enumerate(islice(_reader(text, delimiter, strict=False), TITLE_ROWS), 1)
        if any(column(cell) in QUESTION_COLUMNS for cell in cells)
    ]
    if not headers:
        raise UserError(f"{path} has no header with a column named `question` in its first {TITLE_ROWS} rows.")
    # The widest, because a title can be the word "Questions".
    delimiter, start, header = max(headers, key=lambda found: (sum(map(bool, found[2])), len(found[2])))
    names = [name.strip() for name in header]
    if twice := next((name for name, count in Counter(map(str.lower, names)).items() if name and count > 1), None):
        raise UserError(f"{path}, row {start}: two columns are named `{twice}`.")
    number = 0
    try:
        for number, cells in enumerate(_reader(text, delimiter, strict=True), 1):
            if number <= start or cells == header:
                continue
            if any(cell.strip() for cell in cells[len(names) :]):
                raise UserError(f"{path}, row {number}: it has more cells than the header. {_QUOTING}")
            pairs = enumerate(zip_longest(names, cells[: len(names)], fillvalue=""), 1)
            yield Row(f"{path}, row {number}", {name or f"column {n}": v for n, (name, v) in pairs if name or v})
    except csv.Error:
        raise UserError(f"{path}, row {number + 1}: a quote is unclosed or misplaced. {_QUOTING}") from None


def _reader(text: str, delimiter: str, strict: bool) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict)


def _empty(value: Any) -> bool:
    return value is None or value == [] or (isinstance(value, str) and not value.strip())


def write(path: Path, rows: Sequence[dict[str, Any]]) -> None:
    if path.suffix.lower() != ".csv":
        path.write_text("".join(f"{as_json(row)}\n" for row in rows), encoding="utf-8")
        return
    names = list(dict.fromkeys(name for row in rows for name in row))
    with path.open("w", encoding="utf-8-sig", newline="") as file:  # without the BOM, Excel garbles accents
        # Quoting all keeps a semicolon from starting a new cell where a spreadsheet splits on those.
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerow(map(_cell, names))
        writer.writerows([_cell(row.get(name)) for name in names] for row in rows)


def as_json(value: Any, indent: int | None = None) -> str:
    return clean(json.dumps(value, ensure_ascii=False, indent=indent, default=str))


def _cell(value: Any) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    text = "" if value is None else clean(value) if isinstance(value, str) else as_json(value)
    formula = re.match(r"[\t\r]|\s*[=+\-@＝＋－＠]", text) and not re.fullmatch(r"-[0-9]+(\.[0-9]+)?", text)
    return f"'{text}" if formula else text

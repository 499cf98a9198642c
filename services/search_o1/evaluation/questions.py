"""Turning rows into questions: the paper's sets, as downloaded or as its scripts prepare them, and a user's own."""

import ast
import random
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from search_o1.core.request import MAX_QUESTION_CHARS, Limits, Method, Task
from search_o1.core.text import clean
from search_o1.evaluation.tables import QUESTION_COLUMNS, Row

ANSWER_COLUMNS = ("correctchoice", "goldenanswers", "answer", "answers", "correctanswer", "goldanswer", "groundtruth")
PAPER_CONTEST_DATES = ("2024-08-01", "2024-11-30")
FUNCTION_WANTED = "\n\nWrite a class Solution with one public method, which takes the inputs and returns the result."

_QUOTED = r"""'(?:[^'\\\n]|\\['"\\n]|\\u[0-9a-f]{4})*'|"(?:[^"\\\n]|\\['"\\n]|\\u[0-9a-f]{4})*\""""


@dataclass(frozen=True)
class Question:
    row: Row
    text: str
    answers: tuple[str, ...]
    """Any one of them is right. Code has none, but tests."""
    domain: str
    difficulty: str


def infer_task(rows: list[Row]) -> Task:
    first = rows[0]
    if first.get("publictestcases"):
        return "code"
    if first.get("correctchoice", "incorrectanswer1"):
        return "choice"
    return "math" if _is_contest(first) or {"solution", "answer"} <= first.columns.keys() else "qa"


def _is_contest(row: Row) -> bool:
    return "artofproblemsolving.com" in str(row.get("url"))


def paper_rows(rows: list[Row]) -> list[Row]:
    """The AIME, AMC and LiveCodeBench downloads span more contests than the paper used."""
    if rows[0].get("questioncontent"):
        first, last = PAPER_CONTEST_DATES
        dated = (row for row in rows if first <= str(row.get("contestdate"))[:10] <= last)
        return list({row.get("questioncontent"): row for row in dated}.values())
    if all(map(_is_contest, rows)):
        return [row for row in rows if re.search("2024_AIME|2023_AMC", row.get("url"))]
    return rows


def paper_limits(path: Path, task: Task, method: Method) -> Limits:
    if method == "ragent":
        return Limits(searches=5, turns=10, top_k=5 if task == "qa" else 10)
    single_hop = {"nq", "triviaqa"} & set(re.split("[^a-z]+", f"{path.absolute().parent.name}/{path.name}".lower()))
    return Limits(searches=5 if single_hop else 10, turns=15, top_k=10)


def question_text(row: Row) -> str:
    value = row.get(*QUESTION_COLUMNS)
    if not isinstance(value, str) or not (text := clean(value).replace("\r\n", "\n").replace("\xa0", " ").strip()):
        raise row.error("there is no question. It must be text, in a column named `question`.")
    if starter := row.get("startercode"):
        text += f"\n\nComplete this code:\n```python\n{starter}\n```"
    elif re.search(r"testtype\W+functional", str(row.get("publictestcases"))) and not text.endswith(FUNCTION_WANTED):
        text += FUNCTION_WANTED  # the original's prepared file drops the starter code
    if len(text) > MAX_QUESTION_CHARS:
        raise row.error(f"the question is longer than {MAX_QUESTION_CHARS:,} characters.")
    return text


def question(row: Row, task: Task, seed: int = 0, *, recorded: bool = False) -> Question:
    # Some result files have lost their questions, and can be scored all the same.
    text = str(row.get(*QUESTION_COLUMNS) or "") if recorded else question_text(row)
    if row.get("incorrectanswer1") is not None and not row.get("correctchoice"):
        text, letter = _with_options(row, text, seed)
        row = Row(row.place, {**row.cells, "Correct Choice": letter})
    answers = _answers(row.get(*ANSWER_COLUMNS), task) + _answers(row.get("answeraliases", "aliases"), task)
    if not answers and task != "code":
        raise row.error("there is no answer in a column named `answer`. To run without answers, use `search-o1 batch`.")
    domain = _label(row, "highleveldomain", "domain", "subject", "category", "type", "platform")
    return Question(row, text, answers, domain, _label(row, "difficulty", "level", "writersdifficultyestimate"))


def _with_options(row: Row, text: str, seed: int) -> tuple[str, str]:
    options = [row.get(name) for name in ("correctanswer", "incorrectanswer1", "incorrectanswer2", "incorrectanswer3")]
    if None in options:
        raise row.error("it needs `Correct Answer` and `Incorrect Answer 1` to `3`.")
    order = random.Random(f"{seed} {text}").sample(range(4), 4)  # by question, so that other rows do not matter
    listed = "".join(f"({letter}) {str(options[n]).strip()}\n" for letter, n in zip("ABCD", order, strict=True))
    return f"{text} Choices:\n{listed}", "ABCD"[order.index(0)]


def _answers(value: Any, task: Task) -> tuple[str, ...]:
    if isinstance(value, dict):  # as in TriviaQA and SQuAD
        value = [value.get(name) for name in ("value", "aliases", "text")]
    if isinstance(value, list):
        return tuple(answer for item in value for answer in _answers(item, task))
    text = "" if value is None else clean(str(value)).strip()
    if task == "qa" and re.fullmatch(rf"\[\s*(?:(?:{_QUOTED})[\s,]*)*\]", text):  # a list in a CSV cell
        return _answers([ast.literal_eval(item) for item in re.findall(_QUOTED, text)], task)
    return (text.removesuffix(".0") if isinstance(value, float) else text,) if text else ()


def _label(row: Row, *columns: str) -> str:
    metadata = row.get("metadata")  # where FlashRAG keeps them
    value = Row(row.place, {**(metadata if isinstance(metadata, dict) else {}), **row.cells}).get(*columns)
    return "" if value is None else clean(str(value)).strip()

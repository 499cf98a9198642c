"""Scoring one answer. The metrics have the original's names: `acc` is containment."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Sequence

from search_o1.core.markers import BOX, PYTHON, RESULT
from search_o1.core.parsing import last_answer
from search_o1.core.request import Task
from search_o1.core.tex import plain
from search_o1.evaluation.tables import extra

Scores = dict[str, float]

MAIN_METRIC: dict[Task, str] = {"qa": "em", "choice": "em", "math": "math_equal", "code": "pass@1"}
UNCERTAINTY_WORDS = ("perhaps", "alternatively", "wait", "likely")

_PUNCTUATION = str.maketrans("", "", string.punctuation)
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\s\u3040-\u30ff\u3400-\u9fff]+")  # or Chinese or Japanese character
_RESULTS = re.compile(r"<\|begin_(search_result|full_page)\|>.*?<\|end_\1\|>", re.S)


def extract(output: str, task: Task) -> str:
    """The answer in a recorded output. One from before the last search was not final."""
    answer = last_answer(output.rpartition(RESULT.close)[2], PYTHON if task == "code" else BOX) or ""
    return plain(answer) if task in ("qa", "choice") else answer


def score(answer: str, golds: Sequence[str], task: Task) -> Scores:
    if task == "choice":
        return {"em": float(_option(answer) in map(_option, golds))}
    if task == "math":
        return {
            "math_equal": float(_math_equal(answer, golds)),
            "em": float(_squeezed(answer) in map(_squeezed, golds)),
        }
    said, right = normalise(answer), [normalise(gold) for gold in golds]
    return {
        "em": float(said in right),
        "f1": max(_f1(said, gold) for gold in right),
        "acc": float(any(gold in said for gold in right)),
    }


def is_valid(answer: str, golds: Sequence[str], task: Task) -> bool:
    """The paper backs off from an answer that is missing, or is not a letter where the options are."""
    lettered = task == "choice" and len(_option(golds[0])) == 1
    return len(_option(answer)) == 1 if lettered else bool(answer)


def normalise(text: str) -> str:
    """SQuAD's rule, except that an answer such as "The The" is not reduced to nothing."""
    text = unicodedata.normalize("NFC", text).lower()
    return " ".join(re.sub(r"\b(a|an|the)\b", " ", text.translate(_PUNCTUATION)).split() or text.split())


def uncertainty(output: str) -> Counter[str]:
    """In the model's own words, without the search results."""
    return Counter(re.findall(rf"\b({'|'.join(UNCERTAINTY_WORDS)})\b", _RESULTS.sub(" ", output).lower()))


def _f1(said: str, gold: str) -> float:
    ours, theirs = Counter(_WORD.findall(said)), Counter(_WORD.findall(gold))
    return 2 * (ours & theirs).total() / (ours.total() + theirs.total())


def _option(answer: str) -> str:
    letter = re.match(r"\(?([A-Za-z])(?:\)|[.:](?:\s|$)|$)", answer)
    return letter[1].lower() if letter else normalise(answer)


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _math_equal(answer: str, golds: Sequence[str]) -> bool:
    if _squeezed(answer) in map(_squeezed, golds):
        return True
    library = extra("math_verify")
    said, *right = (library.parse(BOX.around(text)) for text in (answer, *golds))
    return bool(answer) and any(library.verify(gold, said) for gold in right)

"""Questions that set two things side by side. A small model finds two years, but cannot tell which is earlier."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from search_o1.core.sifting import NAME, names
from search_o1.core.terms import STOP_WORDS, words

MAX_QUESTION_CHARS = 300

_COMPARES = re.compile(
    r"^(?i:is|are|was|were|do|does|did|has|have) | or (?:the (?:[a-z]+ ){0,2})?[\"“]?[A-Z0-9]| out of .* and "
)
_YEAR = re.compile(r"\b[12]\d{3}\b")
# Only where years settle it: not "who died younger", "who won the first cup" or "who earned more last year".
_ORDER = (
    r"(?:(?P<earlier>first|earlier|is older)|later|last|is younger|is newer|more recent(?:ly)?)(?: than the other)?"
)
_WHICH = rf"(?i:which|who|whose|what)\b[^,:?]*\b{_ORDER}"
_BY_YEAR = [
    re.compile(rf"{_WHICH}[,:] (?P<one>[^?]+?),? or (?P<other>[^?]+?)\??"),
    re.compile(rf"{_WHICH},? out of (?P<one>[^?]+?) and (?P<other>[^?]+?)\??"),
    re.compile(rf"(?i:was|did) (?P<one>[^?]+?) or (?P<other>[^?]+?) [a-z]+ {_ORDER}\??"),
]


@dataclass
class _Trail:
    """Where the model's inferences lead from one option."""

    option: str
    names: set[str]
    latest: str
    year: int | None = None


@dataclass(frozen=True)
class ByYear:
    """A question such as "Which opened first, A or B?"."""

    options: tuple[str, str]
    earlier: bool

    def choice(self, inferences: Sequence[str], answer: str) -> str | None:
        """The option that the years give. Without two years, the one that leads to the answer, such as its author."""
        if any("," in option and not _is_one_name(option, inferences) for option in self.options):
            return None
        one, other = trails = self._follow(inferences)
        if one.year and other.year and one.year != other.year:
            return (one if (one.year < other.year) == self.earlier else other).option
        said = set(words(answer)) - STOP_WORDS
        led = [trail.option for trail in trails if said and said <= {*trail.names, str(trail.year)}]
        return led[0] if len(led) == 1 else None

    def undated(self, inferences: Sequence[str]) -> str | None:
        """The last name that an option without a year has led to."""
        return next((trail.latest for trail in self._follow(inferences) if not trail.year), None)

    def _follow(self, inferences: Sequence[str]) -> list[_Trail]:
        """Follow each option's names from line to line until they meet a year."""
        trails = [_Trail(option, set(words(option)) - STOP_WORDS, option) for option in self.options]
        for line in inferences:
            one, other = (len(names(line) & trail.names) for trail in trails)
            if one != other:
                trail = trails[other > one]
                new = [name.rstrip(".") for name in NAME.findall(line) if names(name) - trail.names]
                trail.latest = new[-1] if new else trail.latest
                trail.names |= names(line)
                if len(years := _YEAR.findall(line.replace(trail.option, ""))) == 1:
                    trail.year = int(years[0])
        return trails


def _is_one_name(option: str, inferences: Sequence[str]) -> bool:
    """Whether a comma is part of a name, and not the sign of a third option."""
    return any(option.casefold() in line.casefold() for line in inferences)


def compares(question: str) -> bool:
    """Whether it offers a choice, or asks for a yes or a no."""
    return bool(_COMPARES.search(question.strip()[:MAX_QUESTION_CHARS]))


def by_year(question: str) -> ByYear | None:
    question = question.strip()
    for form in _BY_YEAR if len(question) < MAX_QUESTION_CHARS else ():
        if asked := form.fullmatch(question):
            return ByYear((asked["one"], asked["other"]), bool(asked["earlier"]))
    return None

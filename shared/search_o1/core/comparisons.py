"""Questions that set two things side by side. A small model finds two years, but cannot tell which is earlier."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from search_o1.core.sifting import NAME, names
from search_o1.core.terms import STOP_WORDS, words

MAX_QUESTION_CHARS = 300

_COMPARES = re.compile(
    r"^(?i:(?:is|are|was|were|do|does|did|has|have) (?!you )|between )"
    r"| or (?:the (?:[a-z]+ ){0,2})?[\"“]?[A-Z0-9]|[,:] [^,]+ or [^,]+$| out of .* and "
)
_YEAR = re.compile(r"\b[12]\d{3}\b|(?<=\bin )\d{3}\b")
_NOT_A_PLAIN_YEAR = re.compile(r"\b(?:BCE?|B\.C|years)\b")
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
    events: frozenset[str]
    """What the years must be of: a birth, a death or something else."""

    def choice(self, inferences: Sequence[str], answer: str) -> str | None:
        """The option that the years give. Without two years, the one that leads to the answer, such as its author."""
        if any("," in option and not _is_one_name(option, inferences) for option in self.options):
            return None
        one, other = trails = self._follow(inferences)
        said = set(words(answer)) - STOP_WORDS
        if one.year and other.year and one.year != other.year:
            led = [one if (one.year < other.year) == self.earlier else other]
        else:
            led = [trail for trail in trails if said and said <= {*trail.names, str(trail.year)}]
        named = [trail for trail in trails if said and said <= set(words(trail.option))]
        return led[0].option if len(led) == 1 and led != named else None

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
                years = _YEAR.findall(line := line.replace(trail.option, ""))
                if len(years) == 1 and _event(line) in self.events and not _NOT_A_PLAIN_YEAR.search(line):
                    trail.year = int(years[0])
        return trails


def _event(text: str) -> str:
    said = set(words(text))
    return "died" if said & {"died", "die", "death"} else "born" if said & {"born", "birth"} else "other"


def _is_one_name(option: str, inferences: Sequence[str]) -> bool:
    """Whether a comma is part of a name, and not the sign of a third option."""
    return any(option.casefold() in line.casefold() for line in inferences)


def compares(question: str) -> bool:
    """Whether it offers a choice, or asks for a yes or a no."""
    return bool(_COMPARES.search(question.strip()[:MAX_QUESTION_CHARS]) or by_year(question))


def by_year(question: str) -> ByYear | None:
    question = question.strip()
    for form in _BY_YEAR if len(question) < MAX_QUESTION_CHARS else ():
        if asked := form.fullmatch(question):
            frame = question.replace(asked["one"], "").replace(asked["other"], "")
            events = {"born", "other"} if re.search(r"\bis (?:older|younger)", frame) else {_event(frame)}
            return ByYear((asked["one"], asked["other"]), bool(asked["earlier"]), frozenset(events))
    return None

"""Multi-hop questions, each hop with the paragraph that answers it: MuSiQue's, or made up."""

import random
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.recall import rows

SYLLABLES = "bra cor del fen gul har ist jor kel lun mar nov orn pel quin ros sul tav urn vel wyn yar zel".split()  # noqa: SIM905
# How each relation is asked about, and two ways to state it. The second shares no word with the first.
RELATIONS = {
    "founder": ("It was set up by its founder, {}, in a rented hall.", "{} began it with borrowed money."),
    "owner": ("Its owner since the war has been {}.", "After a long dispute it was sold to {}."),
    "chief rival": ("Its chief rival for many years was {}.", "It competed bitterly with {} for trade."),
    "successor": ("Its successor, {}, kept most of the staff.", "When it closed, {} took over its work."),
    "home town": ("Its home town is {}, on the coast road.", "It has always been based in {}."),
    "main supplier": ("Its main supplier is {}, under an old contract.", "It buys nearly everything from {}."),
}
ASIDES = (
    "In {year} it employed {number} people, most of them from {name}.",
    "A fire in {year} destroyed the records that {name} had kept of its early years.",
    "According to {name}, it was worth {number} crowns by {year}.",
    "The archive at {name} holds {number} letters that mention it.",
    "It was described at length by {name} in a survey of {year}.",
    "An exhibition about it drew {number} visitors to {name} in {year}.",
)


@dataclass(frozen=True)
class Paragraph:
    title: str
    text: str


@dataclass(frozen=True)
class Hop:
    query: str
    source: Paragraph
    evidence: str
    """The answer and the letters around it, squashed. It must reach the reader."""


@dataclass(frozen=True)
class Question:
    text: str
    answer: str
    hops: list[Hop]
    distractors: list[Paragraph]


def squash(text: str) -> str:
    """Letters and digits only, so that wrapping, escaping and markup do not hide a match."""
    return re.sub(r"\\[nt]|[\W_]", "", text).lower()


def sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.!?]) ", text)


def musique(path: Path, seed: int) -> list[Question]:
    shuffled = rows(path)
    random.Random(seed).shuffle(shuffled)
    return [_from_musique(row) for row in shuffled]


def generated(count: int, seed: int) -> list[Question]:
    dice = random.Random(seed)
    return [_made_up(dice) for _ in range(count)]


def _from_musique(row: dict[str, Any]) -> Question:
    paragraphs = {p["idx"]: p for p in row["paragraphs"]}
    steps, hops = row["question_decomposition"], []
    for step in steps:
        query = re.sub(r"#(\d)", lambda m: steps[min(int(m[1]), len(steps)) - 1]["answer"], step["question"])
        source = paragraphs[step["paragraph_support_idx"]]
        paragraph = Paragraph(source["title"], " ".join(source["paragraph_text"].split()))
        hops.append(_hop(" ".join(query.replace(">>", "").split()), paragraph, step["answer"]))
    distractors = [Paragraph(p["title"], p["paragraph_text"]) for p in row["paragraphs"] if not p["is_supporting"]]
    return Question(" ".join(row["question"].split()), row["answer"], hops, distractors)


def _hop(query: str, source: Paragraph, answer: str) -> Hop:
    answer = squash(answer)
    flat = squash(next((s for s in sentences(source.text) if answer in squash(s)), source.text))
    at = flat.find(answer)
    return Hop(query, source, flat[max(0, at - 20) : at + len(answer) + 20])


def _made_up(dice: random.Random) -> Question:
    """Two to four hops, in MuSiQue's proportions. Distractors state the same relations of namesakes."""
    relations = dice.sample(list(RELATIONS), dice.choices([2, 3, 4], [6, 3, 1])[0])
    asked = subject = _name(dice)
    hops, distractors = [], []
    for relation in relations:
        answer, asked = _name(dice), f"the {relation} of {asked}"
        hops.append(_hop(f"{relation} of {subject}", _paragraph(dice, subject, relation, answer), answer))
        namesakes = (f"{_word(dice)} {subject.split()[1]}" for _ in range(6))
        distractors += [_paragraph(dice, namesake, relation, _name(dice)) for namesake in namesakes]
        subject = answer
    return Question(f"What is {asked}?", subject, hops, distractors)


def _paragraph(dice: random.Random, subject: str, relation: str, answer: str) -> Paragraph:
    said = [
        aside.format(name=_name(dice), year=dice.randint(1700, 2000), number=dice.randint(20, 9_000))
        for aside in dice.sample(ASIDES, 5)
    ]
    said.insert(dice.randrange(len(said)), dice.choice(RELATIONS[relation]).format(answer))
    return Paragraph(subject, " ".join([f"{subject} is first recorded in {dice.randint(1500, 1700)}.", *said]))


def _name(dice: random.Random) -> str:
    return f"{_word(dice)} {_word(dice)}"


def _word(dice: random.Random) -> str:
    return "".join(dice.choices(SYLLABLES, k=3)).title()

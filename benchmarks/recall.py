"""How often the answer reaches the reader, and in how many characters. docs/passages.md has the method."""

import gzip
import json
import random
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any, get_args

import click

from search_o1.core.passages import select
from search_o1.core.sources import Page, Passage
from search_o1.core.steps import LOOK_CHARS, Read, Selection
from search_o1.core.terms import sentences, words

INSTRUCTION_CHARS = 1_300
SNIPPET_CHARS = 160
PAGES = 10


@dataclass(frozen=True)
class Article:
    title: str
    text: str
    questions: list[tuple[str, list[str]]]


@dataclass(frozen=True)
class Search:
    query: str
    reasoning: str
    pages: list[Page]
    answers: list[str]
    holders: set[str]
    """The URLs that count: a short answer such as "two" also turns up by chance on unrelated pages."""

    def answered_by(self, look: Sequence[Passage]) -> bool:
        return any(holds(passage.text, self.answers) for passage in look if passage.url in self.holders)


def holds(text: str, answers: list[str]) -> bool:
    flat = f" {' '.join(words(text))} "
    return any(f" {' '.join(words(answer))} " in flat for answer in answers)


def rows(path: Path) -> list[Any]:
    """JSON Lines, a JSON list or SQuAD's one object; gzipped or not."""
    text = (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).decode()
    if ".jsonl" in path.suffixes:
        return [json.loads(line) for line in text.split("\n") if line]
    whole = json.loads(text)
    return list(whole["data"] if isinstance(whole, dict) else whole)


def article(row: Any) -> Article:
    if "paragraphs" in row:  # SQuAD, SQuADShifts, XQuAD
        asked = [(qa["question"], [a["text"] for a in qa["answers"]]) for p in row["paragraphs"] for qa in p["qas"]]
        return Article(row["title"].replace("_", " "), "\n\n".join(p["context"] for p in row["paragraphs"]), asked)
    if "instructions" in row:  # L-Eval
        asked = [(question, [answer]) for question, answer in zip(row["instructions"], row["outputs"], strict=True)]
        return Article(row["input"].partition(" <")[0], row["input"], asked)
    return Article("", row["context"], [(row["input"], row["answers"])])  # LongBench


@cache
def worded_sentences(text: str) -> list[tuple[str, set[str]]]:
    return [(text[start:end], set(words(text[start:end]))) for start, end in sentences(text)]


def snippet(text: str, query: str, kind: str) -> str:
    if kind == "matched":
        wanted = set(words(query))
        text = max(worded_sentences(text), key=lambda sentence: len(wanted & sentence[1]))[0]
    return "" if kind == "none" else text[:SNIPPET_CHARS]


def built_searches(articles: list[Article], snippets: str, dice: random.Random) -> Iterator[Search]:
    """Each question's own article, at any rank among nine others, in random order."""
    asked = [(own, question, answers) for own in articles for question, answers in own.questions]
    for own, question, answers in dice.sample(asked, len(asked)):
        if holds(own.text, answers):
            hits = dice.sample([other for other in articles if other.text != own.text], PAGES - 1)
            hits.insert(rank := dice.randrange(PAGES), own)
            pages = [Page(str(n), a.title, snippet(a.text, question, snippets), a.text) for n, a in enumerate(hits)]
            yield Search(question, question, pages, answers, {str(rank)})


def recorded_searches(results: list[Any], runs: list[Any], snippets: str) -> Iterator[Search]:
    """The searches of recorded runs whose pages hold the run's gold answer."""
    marked = re.compile(r"<\|begin_search_query\|>([^<]*)<\|end_search_query\|>")
    asked = {
        query.strip(): run
        for run in runs
        if "Question" in run and "answer" in run
        for query in marked.findall(run["Output"])
    }
    for row in results:
        if run := asked.get(query := row["query"]):
            question = run["Question"].rpartition("Question:\n")[2].partition("<|im_end|>")[0]
            pages = []
            for hit in row["results"]:
                text = hit.get("page_info") or hit["context"]
                shown = hit["snippet"] if snippets == "matched" else snippet(text, query, snippets)
                pages.append(Page(hit["url"], hit["title"], shown, text))
            answers = [run["answer"]] if isinstance(run["answer"], str) else run["answer"]
            if holders := {page.url for page in pages if holds(page.text, answers) or holds(page.snippet, answers)}:
                yield Search(query, question, pages, answers, holders)


def prompt_chars(look: Sequence[Passage]) -> int:
    titles = {passage.url: passage.title for passage in look}
    return INSTRUCTION_CHARS + sum(len(t) + 15 for t in titles.values()) + sum(len(p.text) + 3 for p in look)


def measure(searches: Sequence[Search], selection: Selection, budgets: tuple[int, ...]) -> str:
    first = found = chars = 0
    seconds = []
    for search in searches:
        began = time.process_time()
        looks = select(search.pages, Read(search.query, (), search.reasoning, selection, budgets))
        seconds.append(time.process_time() - began)
        for number, look in enumerate(looks):
            chars += prompt_chars(look)
            if search.answered_by(look):
                first += number == 0
                found += 1
                break
    count = len(searches)
    return (
        f"{count} searches: first look {first / count:.3f}, any look {found / count:.3f}, "
        f"{chars / count:,.0f} characters, {fmean(seconds) * 1000:.1f} ms of CPU"
    )


File = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command(help=__doc__)
@click.argument("data", type=File)
@click.option("--runs", type=File, help="Recorded runs; DATA then holds their search results.")
@click.option("--snippets", type=click.Choice(["matched", "lead", "none"]), default="matched")
@click.option("--selection", type=click.Choice(get_args(Selection)), default="ranked")
@click.option("--budget", "budgets", type=int, multiple=True, default=LOOK_CHARS, help="Once for each look.")
@click.option("--count", default=1_000, help="The most searches to run.")
@click.option("--seed", default=0)
def main(
    data: Path, runs: Path | None, snippets: str, selection: Selection, budgets: tuple[int, ...], count: int, seed: int
) -> None:
    if runs:
        searches = recorded_searches(rows(data), rows(runs), snippets)
    else:
        searches = built_searches([article(row) for row in rows(data)], snippets, random.Random(seed))
    click.echo(measure(list(islice(searches, count)), selection, budgets))


if __name__ == "__main__":
    main()

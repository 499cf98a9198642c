"""From scored answers to a table's figures, with their uncertainty."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import NormalDist, fmean

from search_o1.core.request import Task
from search_o1.evaluation.questions import Question
from search_o1.evaluation.runs import Reply
from search_o1.evaluation.scores import MAIN_METRIC, UNCERTAINTY_WORDS, Scores, is_valid, uncertainty

Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Result:
    question: Question
    reply: Reply
    scores: Scores
    failure: str = ""
    """Why a program did not pass, or the judge gave no verdict."""

    def valid(self, task: Task) -> bool:
        return is_valid(self.reply.answer, self.question.answers, task)


@dataclass(frozen=True)
class Run:
    """One method at one top-k, with a result for each question."""

    name: str
    method: str
    top_k: int | None
    results: list[Result]


@dataclass(frozen=True)
class Estimate:
    """A mean with its 95% interval."""

    mean: float
    low: float
    high: float
    n: int


@dataclass(frozen=True)
class Figures:
    name: str
    method: str
    top_k: int | None
    models: list[str]
    valid: int
    failed: int
    scores: dict[str, Estimate]
    backoff: dict[str, Estimate] | None
    """None without a `direct` run to back off to."""
    by_domain: dict[str, Estimate]
    by_difficulty: dict[str, Estimate]
    per_question: dict[str, float]
    faults: dict[str, int]
    uncertainty_words: dict[str, float]


@dataclass(frozen=True)
class Comparison:
    first: str
    second: str
    only_first: int
    """Questions that the first got right and the second did not."""
    only_second: int
    p: float


@dataclass(frozen=True)
class Summary:
    task: Task
    metric: str
    questions: int
    runs: list[Figures]
    comparisons: list[Comparison]


def summarise(runs: Sequence[Run], task: Task) -> Summary:
    metric = MAIN_METRIC[task]
    figures = [_figures(run, backed_off(run, runs, task), task) for run in runs]
    comparisons = [_compare(first, second, metric) for first, second in combinations(runs, 2)]
    return Summary(task, metric, len(runs[0].results), figures, comparisons)


def backed_off(run: Run, runs: Sequence[Run], task: Task) -> list[Result] | None:
    """The paper's rule: the direct answer stands in for an invalid one, never for a wrong one."""
    direct = next((other for other in runs if other.method == "direct"), None)
    if direct is None:
        return None
    pairs = zip(run.results, direct.results, strict=True)
    return [spare if not own.valid(task) and spare.valid(task) else own for own, spare in pairs]


def estimate(values: Sequence[float]) -> Estimate:
    """Wilson's interval, which holds near 0 and 1. For F1, whose values lie between, it errs on the wide side."""
    n, mean = len(values), fmean(values)
    centre, half = mean + Z**2 / (2 * n), Z * math.sqrt(mean * (1 - mean) / n + Z**2 / (4 * n**2))
    low, high = ((centre + sign * half) / (1 + Z**2 / n) for sign in (-1, 1))
    return Estimate(mean, max(0, min(low, mean)), min(1, max(high, mean)), n)


def mcnemar(only_first: int, only_second: int) -> float:
    """The exact, two-sided p-value."""
    n = only_first + only_second
    return min(1.0, 2 * sum(math.comb(n, k) for k in range(min(only_first, only_second) + 1)) / (1 << n))


def grouped(results: Sequence[Result], label: str) -> dict[str, list[Result]]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        if name := getattr(result.question, label):
            groups.setdefault(name, []).append(result)
    return dict(sorted(groups.items(), key=lambda group: ({"easy": 0, "medium": 1}.get(group[0], 2), group[0])))


def estimates(results: Sequence[Result]) -> dict[str, Estimate]:
    return {metric: estimate([result.scores[metric] for result in results]) for metric in results[0].scores}


def _figures(run: Run, backoff: list[Result] | None, task: Task) -> Figures:
    replies = [result.reply for result in run.results]
    words = sum((uncertainty(reply.output) for reply in replies), Counter[str]())
    costs: dict[str, Sequence[float]] = {
        "searches": [reply.searches for reply in replies if reply.searches is not None],
        "tokens": [reply.tokens for reply in replies if reply.tokens is not None],
        "seconds": [reply.seconds for reply in replies if reply.seconds is not None],
        "faults": [len(reply.faults) for reply in replies if reply.faults is not None],
    }
    by_domain, by_difficulty = (
        {name: estimates(group)[MAIN_METRIC[task]] for name, group in grouped(run.results, label).items()}
        for label in ("domain", "difficulty")
    )
    return Figures(
        name=run.name,
        method=run.method,
        top_k=run.top_k,
        models=sorted({reply.model for reply in replies if reply.model}),
        valid=sum(result.valid(task) for result in run.results),
        failed=sum(bool(reply.error) for reply in replies),
        scores=estimates(run.results),
        backoff=estimates(backoff) if backoff else None,
        by_domain=by_domain,
        by_difficulty=by_difficulty,
        per_question={name: fmean(values) for name, values in costs.items() if values},
        faults=dict(Counter(fault for reply in replies for fault in reply.faults or ()).most_common()),
        uncertainty_words={word: words[word] / len(replies) for word in UNCERTAINTY_WORDS},
    )


def _compare(first: Run, second: Run, metric: str) -> Comparison:
    gaps = Counter(a.scores[metric] - b.scores[metric] for a, b in zip(first.results, second.results, strict=True))
    return Comparison(first.name, second.name, gaps[1], gaps[-1], mcnemar(gaps[1], gaps[-1]))


# The same tables are printed and put in the report. The first row of each is its header.

LABELS = {
    "em": "Exact match",
    "f1": "F1",
    "acc": "Contains",
    "math_equal": "Equal",
    "judge": "Judge",
    "pass@1": "pass@1",
}


def tables(summary: Summary) -> dict[str, list[list[str]]]:
    """By title, without those that would be empty."""
    runs, main = summary.runs, LABELS[summary.metric]
    by_run = {
        "Scores, % with 95% interval": [
            {LABELS[metric]: percent(value) for metric, value in run.scores.items()}
            | ({f"{main} with back-off": percent(run.backoff[summary.metric])} if run.backoff else {})
            | {"Valid answers": f"{run.valid} of {summary.questions}", "Failed jobs": str(run.failed)}
            for run in runs
        ],
        f"{main} by domain": [{f"{k} ({v.n})": percent(v) for k, v in run.by_domain.items()} for run in runs],
        f"{main} by difficulty": [{f"{k} ({v.n})": percent(v) for k, v in run.by_difficulty.items()} for run in runs],
        "Per question": [
            {name.title(): f"{mean:,.{0 if name == 'tokens' else 2}f}" for name, mean in run.per_question.items()}
            | {f"“{word}”": f"{mean:.2f}" for word, mean in run.uncertainty_words.items()}
            for run in runs
        ],
        "Protocol faults": [{fault: str(count) for fault, count in run.faults.items()} for run in runs],
    }
    found = {
        title: [["", *(run.name for run in runs)], *([name, *(one.get(name, "0") for one in cells)] for name in names)]
        for title, cells in by_run.items()
        if (names := dict.fromkeys(name for one in cells for name in one))
    }
    if summary.comparisons:
        found["Paired tests (exact McNemar)"] = [["A against B", "Only A right", "Only B right", "p"]] + [
            [f"{pair.first} against {pair.second}", str(pair.only_first), str(pair.only_second), f"{pair.p:.2g}"]
            for pair in summary.comparisons
        ]
    return found


def percent(value: Estimate) -> str:
    return f"{100 * value.mean:.1f} ({100 * value.low:.0f}–{100 * value.high:.0f})"

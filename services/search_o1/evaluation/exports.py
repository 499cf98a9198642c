"""The files that a run leaves: ours, and those that the original's `evaluate.py` writes."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Any, get_args

from search_o1.core.request import Method, Task
from search_o1.evaluation import tables
from search_o1.evaluation.summary import Result, Run, Summary, backed_off, estimates, grouped


def export(folder: Path, runs: Sequence[Run], summary: Summary) -> None:
    files: dict[str, Any] = {"summary": asdict(summary)}
    for run in runs:
        files[run.name] = [_item(result, summary.task) for result in run.results]
        files[f"{run.name}.metrics"] = _metrics(run.results, summary.task)
        if backoff := backed_off(run, runs, summary.task):
            files[f"{run.name}.metrics.backoff"] = _metrics(backoff, summary.task)
        else:
            (folder / f"{run.name}.metrics.backoff.json").unlink(missing_ok=True)  # an earlier run's
    for name, content in files.items():
        (folder / f"{name}.json").write_text(tables.as_json(content, indent=2), encoding="utf-8")
    tables.write(folder / "results.csv", [_line(run, result) for run in runs for result in run.results])


def would_replace(folder: Path, file: Path) -> bool:
    ours = {"summary", "results", "journal", "recorded", *get_args(Method)}
    return file.resolve().parent == folder.resolve() and file.stem.partition("@")[0] in ours


def _item(result: Result, task: Task) -> dict[str, Any]:
    question, reply = result.question, result.reply
    added = {
        "Question": question.text,
        **({"answer": question.answers if task == "qa" else question.answers[0]} if task in ("qa", "math") else {}),
        "Output": reply.output,
        "Pred_Answer": reply.answer,
        "Metrics": {"is_valid_answer": result.valid(task), **_original(result.scores)},
        **({"Final_metadata": result.failure} if task == "code" else {}),
        **({"Job": reply.job, "Job_Error": reply.error} if reply.job else {}),
    }
    replaced = {*map(tables.column, added), "privatetestcases"}  # those can be gigabytes
    return {name: value for name, value in question.row.cells.items() if tables.column(name) not in replaced} | added


def _original(scores: dict[str, float]) -> dict[str, float]:
    """The original has these four for every task but code."""
    if "em" not in scores:
        return scores
    return dict.fromkeys(("em", "acc", "f1", "math_equal"), scores["em"]) | scores


def _metrics(results: Sequence[Result], task: Task) -> dict[str, Any]:
    def means(group: Sequence[Result]) -> dict[str, Any]:
        valid = f"{sum(result.valid(task) for result in group)} of {len(group)}"
        return {**_original({name: value.mean for name, value in estimates(group).items()}), "num_valid_answer": valid}

    seconds = [result.reply.seconds for result in results if result.reply.seconds is not None]
    latency = {"query_latency": f"{1000 * fmean(seconds):.0f} ms"} if seconds else {}
    groups = grouped(results, "difficulty" if task == "code" else "domain")
    per_domain = {"per_domain": {name: means(group) for name, group in groups.items()}} if groups else {}
    return {"overall": means(results) | latency, **per_domain}


def _line(run: Run, result: Result) -> dict[str, Any]:
    question, reply = result.question, result.reply
    asked = {"run": run.name, "question": question.text, "expected": " | ".join(question.answers)}
    kept = ("searches", "tokens", "seconds", "faults", "error", "job")
    return {**asked, "answer": reply.answer, **result.scores, **{name: getattr(reply, name) for name in kept}}

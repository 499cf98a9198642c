from pathlib import Path
from typing import Any, get_args

import click
from rich import box
from rich.console import Console
from rich.table import Column, Table

from search_o1.cli.batch import FILE, job_options, prepare_folder, request_for
from search_o1.cli.output import inert, json_option, print_json
from search_o1.client import Client
from search_o1.core.request import Method, Task
from search_o1.errors import UserError
from search_o1.evaluation import experiment, exports, questions, report, summary, tables


@click.command()
@click.argument("file", type=FILE)
@click.option(
    "--method", "methods", type=click.Choice(get_args(Method)), multiple=True, help="Repeat it to compare methods."
)
@click.option("--task", type=click.Choice(get_args(Task)), help="By default, inferred from the columns.")
@click.option("--top-k", "top_ks", type=click.IntRange(1, 20), multiple=True, help="Hits a search. Repeat it to sweep.")
@job_options
@click.option("--judge", is_flag=True, help="Have a model judge each answer too.")
@click.option("--judge-model", help="Judge with this one of the server's models.")
@click.option("--backoff", type=FILE, help="When FILE is a result file: the direct run's result file.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="The folder for results.")
@json_option
def command(
    file: Path,
    methods: tuple[Method, ...],
    task: Task | None,
    top_ks: tuple[int, ...],
    limit: int | None,
    judge: bool,
    judge_model: str | None,
    backoff: Path | None,
    out: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Run methods on FILE's questions and score them, or score a result file. Run it again to resume."""
    rows = tables.read(file)
    is_result = "output" in rows[0].columns and not methods
    if methods and "predanswer" in rows[0].columns:
        raise UserError(f"{file} is a result file. Leave out --method to score it.")
    if backoff and not is_result:
        raise UserError("--backoff goes with a result file. To back off in a new run, add --method direct.")
    if options["profile"] == "paper" and not (rows := questions.paper_rows(rows)):
        raise UserError(f"{file} holds none of the contests that the paper used. Leave out --profile paper.")
    task = task or questions.infer_task(rows)
    if task == "code" and (judge or judge_model):
        raise UserError("Code is scored by its tests. Leave out --judge.")
    asked = [questions.question(row, task, options["seed"] or 0, recorded=is_result) for row in rows[:limit]]
    out = out or Path("results", file.parent.name.strip("."), Path(file.name.removesuffix(".gz")).stem)
    if any(given and exports.would_replace(out, given) for given in (file, backoff)):
        raise UserError(f"The results would replace the input in {out}. Choose another --out.")
    experiment.check_scorer(asked, task)
    prepare_folder(out)

    url = ""
    if is_result:
        runs = [experiment.recorded("recorded", asked, task)]
        if backoff:
            spares = [questions.question(row, task, recorded=True) for row in tables.read(backoff)[:limit]]
            if [(q.row.get("id"), q.answers) for q in spares] != [(q.row.get("id"), q.answers) for q in asked]:
                raise UserError(
                    f"{backoff} does not hold the same ids and expected answers as {file}, in the same order."
                )
            runs.append(experiment.recorded("direct", spares, task))
    else:
        planned = experiment.plan(file, request_for(task=task, **options), methods or ["search-o1"], top_ks)
        with Client() as client:
            runs, url = experiment.answer(client, asked, planned, out / "journal.jsonl"), client.url
    if judge or judge_model:
        with Client() as client:
            runs = experiment.judged(client, runs, request_for(model=judge_model).model, out / "journal.jsonl")

    figures = summary.summarise(runs, task)
    exports.export(out, runs, figures)
    (out / "report.html").write_text(report.report(file.name, runs, figures, url), encoding="utf-8")
    if as_json:
        print_json(figures)
    else:
        _print(figures)
    click.echo(f"Report: {out / 'report.html'}", err=True)
    results = [result for run in runs for result in run.results]
    errors = [result.reply.error for result in results if result.reply.error and not is_result]
    if errors := errors + [result.failure for result in results if result.failure and task != "code"]:
        raise UserError(f"{len(errors)} jobs failed and count as wrong. Run this again to retry. {inert(errors[0])}")


def _print(figures: summary.Summary) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 1_000
    for title, ((_, *names), *rows) in summary.tables(figures).items():
        columns = (Column(name, justify="right", overflow="fold") for name in names)
        table = Table(Column(title, overflow="fold"), *columns, box=box.SIMPLE_HEAD)
        for row in rows:
            table.add_row(*map(inert, row))
        with console.capture() as printed:
            console.print(table)
        click.echo(printed.get(), nl=False)  # which copes with an ASCII locale

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, get_args

import click
from pydantic import ValidationError

from search_o1.cli.output import inert, json_option
from search_o1.client import Client, JobRequest, Limits
from search_o1.core.request import Method, Profile, Task
from search_o1.errors import UserError
from search_o1.evaluation import runs, tables
from search_o1.evaluation.questions import question_text

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def job_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--limit", type=click.IntRange(1), help="Take only the first so many questions."),
        click.option("--seed", type=click.IntRange(0, 2**31 - 1), help="For sampling, and for the order of options."),
        click.option("--model", help="One of the models that the server offers."),
        click.option("--profile", type=click.Choice(get_args(Profile)), default="default"),
        click.option("--web", is_flag=True, default=None, help="Search the web as well as the collection."),
        click.option("--collection", help="Search this collection, and not the web."),
    ):
        command = option(command)
    return command


def request_for(**options: Any) -> JobRequest:
    """A request that lacks only its question."""
    try:
        return JobRequest(question="?", **options)
    except ValidationError as error:
        fault = error.errors()[0]
        raise UserError(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None


def prepare_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise UserError(f"Cannot write in {folder} ({error.strerror}). Choose another --out.") from None


@click.command()
@click.argument("file", type=FILE)
@click.option("--method", type=click.Choice(get_args(Method)), default="search-o1", show_default=True)
@click.option("--task", type=click.Choice(get_args(Task)), default="qa", show_default=True)
@click.option("--top-k", type=click.IntRange(1, 20), default=Limits().top_k, help="Hits a search.")
@job_options
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="A .csv or .jsonl file for the answers.")
@json_option
def command(file: Path, top_k: int, limit: int | None, out: Path | None, as_json: bool, **options: Any) -> None:
    """Answer FILE's questions, and write its rows with the answers added. Run it again to resume."""
    name = Path(file.name.removesuffix(".gz"))
    out = out or Path(f"{name.stem}.answers{'.jsonl' if 'json' in name.suffix.lower() else '.csv'}")
    if out.suffix.lower() not in (".csv", ".jsonl") or (out.exists() and out.samefile(file)):
        raise UserError("--out must be a .csv or .jsonl file, and not the file of questions.")
    rows = tables.read(file)[:limit]
    base = request_for(limits=Limits(top_k=top_k), **options)
    requests = [base.model_copy(update={"question": question_text(row)}) for row in rows]
    prepare_folder(out.parent)
    with Client() as client:
        replies = runs.run(client, requests, out.with_name(f"{out.name}.journal"))

    taken = {column for row in rows for column in row.columns}
    answered = [row.cells | _added(reply, taken) for row, reply in zip(rows, replies, strict=True)]
    tables.write(out, answered)
    if as_json:
        click.echo(tables.as_json(answered, indent=2))
    click.echo(f"Answers: {out}", err=True)
    if errors := [reply.error for reply in replies if reply.error]:
        raise UserError(f"{len(errors)} of {len(rows)} jobs failed. Run this again to retry. {inert(errors[0])}")


def _added(reply: runs.Reply, taken: set[str]) -> dict[str, Any]:
    status = "failed" if reply.error else "succeeded"
    values = {"answer": reply.answer, "status": status, "error": reply.error, "sources": reply.sources}
    added = {}
    for name, value in (values | {"text": reply.output, "job_id": reply.job}).items():
        while tables.column(name) in taken:  # the user's own column stays as it is
            name = f"search_o1_{name}"
        added[name] = value
    return added

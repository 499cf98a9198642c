from typing import Any, get_args

import click

from search_o1.cli.output import inert, json_option, print_json
from search_o1.client import Client, Job
from search_o1.core.events import Asked, Degraded, Found, Repaired, Retried
from search_o1.core.request import Method, Profile, Task
from search_o1.core.text import shorten
from search_o1.errors import UserError


@click.command()
@click.argument("question")
@click.option("--collection", help="Search this collection, and not the web.")
@click.option("--web", is_flag=True, default=None, help="Search the web as well as the collection.")
@click.option("--method", type=click.Choice(get_args(Method)), default="search-o1", show_default=True)
@click.option("--task", type=click.Choice(get_args(Task)), default="qa", show_default=True)
@click.option("--profile", type=click.Choice(get_args(Profile)), default="default")
@click.option("--allow-domain", "allow_domains", multiple=True, help="Use only pages from these domains.")
@click.option("--block-domain", "block_domains", multiple=True)
@click.option("--require-search", is_flag=True, help="Accept no answer from memory alone.")
@click.option("--model", help="One of the models that the server offers.")
@json_option
def command(question: str, as_json: bool, **options: Any) -> None:
    """Ask a question, and watch each search and finding. Ctrl-C cancels the job."""
    with Client() as client:
        job = client.submit(question, **options)
        try:
            job = watch(client, job, as_json)
        except KeyboardInterrupt:
            client.cancel(job.id)
            raise UserError(f"Job {job.id} is cancelled.") from None
    if job.status != "succeeded":
        raise UserError(inert(job.error or f"Job {job.id} was cancelled."))
    if not as_json:
        _line("\nTrace", f"search-o1 trace {job.id}", dim=True)


def watch(client: Client, job: Job, as_json: bool) -> Job:
    """Print a job's progress, then its answer and sources. With `as_json`, only the job goes to standard output."""
    for entry in client.follow(job.id):
        match entry.event():
            case Asked(search, query):
                _line(f"Search {search}", query, as_json, fg="cyan")
            case Found(finding=finding):
                _line("  Found", shorten(" ".join(finding.split()), 600), as_json)
            case Retried(cause=cause):
                _line("  Waiting", cause, as_json, fg="yellow")
            case Repaired(note=note) | Degraded(note):
                _line("  Note", note, as_json, dim=True)
    job = client.job(job.id)
    if as_json:
        print_json(job)
    elif job.answer:
        _line("\nAnswer", job.answer, fg="green", bold=True)
        click.echo("\nSources:" if job.citations else "\nNo page that was read supports this answer.")
        for number, (title, url, quote) in enumerate(
            dict.fromkeys((c.title, c.url, c.quote) for c in job.citations), 1
        ):
            click.echo(inert(f"  [{number}] {title} <{url}>\n      “{' '.join(quote.split())}”"))
    return job


def _line(label: str, text: str, to_stderr: bool = False, **style: Any) -> None:
    click.echo(f"{click.style(f'{label}:', **style)} {inert(text)}", err=to_stderr)

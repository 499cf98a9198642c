from pathlib import Path
from textwrap import indent

import click
from pydantic import ValidationError

from search_o1.cli.output import inert, json_option, print_json
from search_o1.client import Client, Trace
from search_o1.core import events
from search_o1.errors import UserError


@click.command()
@click.argument("job", metavar="ID_OR_FILE")
@click.option("--full", is_flag=True, help="Also print each exact prompt and page.")
@json_option
def command(job: str, full: bool, as_json: bool) -> None:
    """Print a job's trace. With --json, the output is an export: `trace`, `verify` and `replay` read that file."""
    trace = load(job)
    if as_json:
        return print_json(trace)
    for entry in trace.events:
        summary, *details = _describe(entry.event(), full)
        took = f"{entry.seconds:.2f} s" if entry.seconds else ""
        click.echo(f"{entry.seq:>3} {click.style(f'{entry.kind:<10}', bold=True)} {took:>8}  {inert(summary)}")
        for detail in filter(None, details):
            click.echo(indent(inert(detail.strip()), " " * 6))
    return click.echo(f"\n{trace.job.status}; head {trace.job.head}")


def load(job: str) -> Trace:
    """A trace from an exported file, or else from the gateway."""
    if Path(job).is_file():
        try:
            return Trace.model_validate_json(Path(job).read_bytes().removeprefix(b"\xef\xbb\xbf"))
        except ValidationError as error:
            fault = error.errors()[0]
            raise UserError(
                f"{job} is not a trace export in UTF-8: {fault['msg']} {list(fault['loc']) or ''}"
            ) from None
    with Client() as client:
        return client.trace(job)


def _describe(event: events.Event, full: bool) -> list[str]:
    match event:
        case events.Submitted(request, tenant, key):
            return [f"{request.method} by {key} of {tenant}", request.question]
        case events.Started(model):
            return [f"{model.name} on {model.backend}" + ", with guidance" * event.guided]
        case events.Reasoned(call) | events.Refined(call):
            prompt = f"--- prompt\n{call.prompt}\n--- output" * full
            return [f"{call.prompt_tokens} tokens in, {call.output_tokens} out", prompt, call.output]
        case events.Asked(query=query):
            return [query]
        case events.Searched(_, provider, hits):
            return [f"{len(hits)} hits from {provider}", *(f"{hit.title} <{hit.url}>" for hit in hits)]
        case events.PagesRead(pages):
            lines = [f"{p.url}: {p.failure.detail}" if p.failure else f"--- {p.url}\n{p.text}" * full for p in pages]
            return [f"{sum(not page.failure for page in pages)} of {len(pages)} pages", *lines]
        case events.Found(finding=finding, citations=citations):
            return [f"{len(event.shown)} passages shown", finding, *(f"“{c.quote}” <{c.url}>" for c in citations)]
        case events.Answered(answer):
            return [answer]
        case _:
            return [": ".join(str(value) for name, value in vars(event).items() if name not in ("kind", "inserted"))]

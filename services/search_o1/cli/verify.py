import sys

import click

from search_o1.cli.output import inert, json_option, print_json
from search_o1.cli.trace import load
from search_o1.core.audit import Verdict, verify


@click.command()
@click.argument("job", metavar="ID_OR_FILE")
@click.option("--head", help="The job's head as you first saw it. It also exposes a trace that was rewritten whole.")
@json_option
def command(job: str, head: str | None, as_json: bool) -> None:
    """Recompute a trace's hash chain, page hashes and quotes, and name the first event that was altered or removed."""
    conclude(verify(load(job), head), as_json)


def conclude(verdict: Verdict, as_json: bool) -> None:
    if as_json:
        print_json(verdict)
    else:
        click.echo(inert(verdict.detail))
    sys.exit(not verdict.ok)

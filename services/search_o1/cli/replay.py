import click

from search_o1.cli.output import json_option
from search_o1.cli.trace import load
from search_o1.cli.verify import conclude
from search_o1.core.audit import replay


@click.command()
@click.argument("job", metavar="ID_OR_FILE")
@json_option
def command(job: str, as_json: bool) -> None:
    """Run the method again on the recorded model, search and page replies, with no outside call."""
    conclude(replay(load(job)), as_json)

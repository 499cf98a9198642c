import click
from rich.console import Console
from rich.table import Table
from rich.text import Text

from search_o1.cli.database import opened
from search_o1.cli.output import inert, json_option, print_json
from search_o1.settings import Settings
from search_o1.store import audit


@click.command()
@click.argument("query")
@json_option
def command(query: str, as_json: bool) -> None:
    """Run one read-only query on the audit views: jobs, steps, searches, sources, citations and tombstones."""
    with opened(Settings.attach()) as db:
        columns, rows = audit.query(db, query)
    if as_json:
        return print_json([dict(zip(columns, row, strict=True)) for row in rows])
    table = Table(box=None)
    for column in columns:
        table.add_column(Text(column), overflow="fold")
    for row in rows:
        table.add_row(*(Text(inert("" if value is None else str(value))) for value in row))
    return Console().print(table)

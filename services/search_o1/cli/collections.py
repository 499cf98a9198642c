"""`search-o1 collections`"""

from collections.abc import Sequence

import click

from search_o1.cli.output import inert, json_option, print_json
from search_o1.client import Client
from search_o1.collections.catalog import Collection, StoredDocument
from search_o1.errors import UserError
from search_o1.settings import Settings


@click.group("collections", invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """List or delete collections and their documents. By itself, it lists the collections."""
    if context.invoked_subcommand is None:
        context.invoke(list_, name=None, as_json=as_json)


@command.command("list")
@click.argument("name", required=False)
@json_option
def list_(name: str | None, as_json: bool) -> None:
    """List the collections, or the documents in NAME."""
    with Client() as client:
        if name is None:
            _show(client.collections.list(), as_json, "No collections yet. Make one with `search-o1 index`.")
        else:
            _show(list(client.collections.documents(name)), as_json, f"{name} is empty.")


@command.command()
@click.argument("name")
@click.argument("documents", nargs=-1)
@click.option("--yes", is_flag=True, help="Delete a whole collection without asking.")
def delete(name: str, documents: tuple[str, ...], yes: bool) -> None:
    """Delete DOCUMENTS from the collection NAME, or else all of it."""
    with Client() as client:
        for path in documents:
            client.collections.delete_document(name, path)
            click.echo(inert(f"Deleted {path}."))
        if not documents:
            if not yes:
                click.confirm(f"Delete the collection {name} and all its documents?", abort=True)
            client.collections.delete(name)
            click.echo(f"Deleted {name}.")


@command.command()
def rebuild() -> None:
    """Index every tenant's stored text afresh. It needs SEARCH_O1_DATABASE_URL."""
    # Imported here, so that the other subcommands start without numpy and SQLAlchemy.
    from search_o1.store import collections, database

    try:
        count = collections.rebuild(database.connect(Settings.attach().require("database_url")))
    except database.UNAVAILABLE:
        raise UserError("Postgres does not answer. Check SEARCH_O1_DATABASE_URL.") from None
    click.echo(f"Collections rebuilt: {count}.")


def _show(rows: Sequence[Collection | StoredDocument], as_json: bool, if_empty: str) -> None:
    if as_json:
        print_json(rows)
        return
    if not rows:
        click.echo(if_empty)
    for row in rows:
        if isinstance(row, Collection):
            click.echo(f"{row.name:<24} {row.documents:>9,} documents {row.passages:>11,} passages")
        else:
            click.echo(inert(f"{row.updated_at.astimezone():%Y-%m-%d %H:%M} {row.passages:>9,} passages  {row.path}"))

from typing import get_args

import click
from pydantic import TypeAdapter, ValidationError

from search_o1.cli.database import opened
from search_o1.cli.output import inert, json_option, print_json
from search_o1.core.request import Name
from search_o1.errors import UserError
from search_o1.settings import Settings
from search_o1.store import keys
from search_o1.store.keys import Scope

LIMIT = click.IntRange(1, 10**9)


@click.group()
def command() -> None:
    """Manage API keys and tenants. These commands use the database, not the gateway."""


@command.command()
@click.option("--tenant", default="default", show_default=True, help="Made if it is new.")
@click.option(
    "--scope",
    "scopes",
    multiple=True,
    type=click.Choice(get_args(Scope)),
    default=["submit", "read"],
    show_default=True,
)
@click.option("--label", default="", help="What the key is for.")
@json_option
def create(tenant: str, scopes: tuple[Scope, ...], label: str, as_json: bool) -> None:
    """Make a key and print it. Only its hash is stored, so it cannot be shown again."""
    try:
        TypeAdapter(Name).validate_python(tenant)
    except ValidationError:
        raise UserError("A tenant's name is up to 64 letters, digits, dots, dashes and underscores.") from None
    secret = keys.new_secret()
    with opened(Settings.attach()) as db:
        key = keys.add(db, secret, tenant, scopes, label)
    if as_json:
        return print_json({"id": key, "key": secret, "tenant": tenant, "scopes": scopes})
    click.echo(f"{key} for {tenant} may {', '.join(scopes)}. The key is shown only now:", err=True)
    return click.echo(secret)


@command.command("list")
@json_option
def list_keys(as_json: bool) -> None:
    """List the keys."""
    with opened(Settings.attach()) as db:
        rows = keys.listing(db)
    if as_json:
        print_json(rows)
    for row in [] if as_json else rows:
        scopes = "revoked" if row["revoked_at"] else ",".join(row["scopes"])
        click.echo(f"{row['id']}  {row['tenant']:<16} {scopes:<18} {row['created_at']:%Y-%m-%d}  {inert(row['label'])}")


@command.command()
@click.argument("key_id")
def revoke(key_id: str) -> None:
    """Stop a key from working, at once."""
    with opened(Settings.attach()) as db:
        if not keys.revoke(db, key_id):
            raise UserError("There is no key with that id. `search-o1 keys list` shows the ids.")
    click.echo(f"{key_id} is revoked.")


@command.command()
@click.argument("tenant")
@click.option("--max-unfinished", type=LIMIT, help="Jobs queued or running at once.")
@click.option("--jobs-per-minute", type=LIMIT)
def limit(tenant: str, max_unfinished: int | None, jobs_per_minute: int | None) -> None:
    """Set a tenant's limits. One that is left out is lifted."""
    with opened(Settings.attach()) as db:
        if not keys.limit(db, tenant, max_unfinished, jobs_per_minute):
            raise UserError(f"There is no tenant named {tenant}. `search-o1 keys create --tenant` makes one.")
    click.echo(
        f"{tenant}: {max_unfinished or 'any number of'} unfinished jobs, {jobs_per_minute or 'any number'} a minute."
    )

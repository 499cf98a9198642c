import click

from search_o1.cli.database import opened
from search_o1.settings import Settings
from search_o1.store import keys, migrate


@click.command()
def command() -> None:
    """Bring the database up to date. If SEARCH_O1_API_KEY is set, it becomes the key with every scope."""
    settings = Settings.attach()
    with opened(settings, migrated=False) as db:
        migrate.upgrade(db)
        if settings.api_key:
            keys.set_first(db, settings.require("api_key"))
    click.echo("The database is up to date.")

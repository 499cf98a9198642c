"""The entry point. A command's module is imported only when it runs, which keeps `--help` quick."""

import sys
from importlib import import_module

import click

from search_o1.errors import UserError

COMMANDS = {
    "demo": "Answer a question with a small model on this machine, then stop.",
    "up": "Run the whole stack on this machine.",
    "ask": "Ask a question and watch the searches.",
    "trace": "Print a job's trace.",
    "verify": "Check that a trace is as it was written.",
    "replay": "Run the method again on a trace's recorded replies.",
    "sql": "Query the audit views.",
    "batch": "Answer a file of questions.",
    "eval": "Compare methods on a benchmark.",
    "mcp": "Serve asking and traces to an MCP client.",
    "doctor": "Check each part of the stack, and say how to fix it.",
    "index": "Put files in a collection that jobs can search.",
    "collections": "List or delete collections and their documents.",
    "read": "Print the text that a file or URL yields.",
    "keys": "Create, list and revoke API keys, and limit tenants.",
    "serve": "Run one service.",
    "migrate": "Bring the database up to date.",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"search_o1.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="search-o1")
def cli() -> None:
    """A reasoning model that searches when it lacks a fact, with a trace that you can audit."""


def main() -> None:
    try:
        cli(prog_name="search-o1")
    except UserError as error:
        sys.exit(f"Error: {error}")

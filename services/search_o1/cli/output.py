"""How commands print."""

import re
from typing import Any

import click
from pydantic_core import to_json

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def print_json(value: Any) -> None:
    click.echo(to_json(value, indent=2))


def inert(text: str) -> str:
    """A page's or a model's text without the control characters that a terminal would obey."""
    return _CONTROLS.sub("", text)

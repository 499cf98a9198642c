from importlib.util import find_spec

import click

from search_o1.errors import UserError


@click.command()
def command() -> None:
    """Serve the tools `ask` and `trace` to an MCP client, on standard input and output."""
    if not find_spec("mcp"):
        raise UserError("The MCP server needs the `mcp` extra. Install search-o1[mcp].")
    from search_o1.cli.mcp_tools import server

    server.run()

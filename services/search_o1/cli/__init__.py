"""The `search-o1` command. Each subcommand is a module that defines `command`."""

"""All SQL. Functions take an engine, or a connection where they join a caller's transaction."""

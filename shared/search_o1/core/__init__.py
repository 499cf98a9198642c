"""The method, with no I/O. Start at `method.advance`."""

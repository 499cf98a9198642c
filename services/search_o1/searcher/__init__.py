"""The searcher: a query in, hits out."""

"""Turning a tenant's own files into passages, and ranking those with BM25. No SQL."""

"""Ranking notes for a query or a prompt, by words and optionally by meaning."""

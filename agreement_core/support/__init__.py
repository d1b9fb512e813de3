"""Plumbing that knows nothing of labels: files, threads, text, SQL quoting and messages."""

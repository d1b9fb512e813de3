"""The private side of a store: the ledger, and the cases and counts derived from it."""

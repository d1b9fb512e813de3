"""Takes files into the ledger: finds them, reads what changed, and maps records to labels."""

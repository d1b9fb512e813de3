"""Makes the readers' copies of what the ledger holds: the results file, and the Parquet tables."""

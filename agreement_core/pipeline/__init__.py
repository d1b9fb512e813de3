"""The stages of a run, as plain functions. Prefect only wraps them."""

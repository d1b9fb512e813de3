"""A DuckDB for the SQL that a config holds."""

from typing import TYPE_CHECKING

from agreement_core.limits import MAX_QUERY_MEMORY

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# In order: nothing can be set after the lock.
LOCKDOWN = """
    SET TimeZone = 'UTC';
    SET enable_progress_bar = false;
    SET python_enable_replacements = false;
    SET temp_directory = '';
    SET enable_external_access = false;
    SET lock_configuration = true;
"""


def connect() -> "DuckDBPyConnection":
    """Opens an empty database in memory that reaches no file, network or extension."""
    import duckdb

    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "memory_limit": MAX_QUERY_MEMORY,
        }
    )
    connection.execute(LOCKDOWN)
    return connection

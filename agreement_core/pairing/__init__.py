"""From label rows to counts, as functions of Polars frames. Nothing here is stored."""

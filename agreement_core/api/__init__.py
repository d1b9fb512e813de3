"""The Python interface: `measure` for a frame in memory, and `open_results` for a store."""

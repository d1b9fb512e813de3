"""Spans and boxes in the engine: comparing the answers on each case, and counting the result."""

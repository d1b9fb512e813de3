"""Pandera models: labels in, results out."""

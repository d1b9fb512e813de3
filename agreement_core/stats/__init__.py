"""The statistics: arrays in, arrays out, for many groups of cases at a time.

Docstrings give shapes in parentheses. `(groups,)` is an array with one entry for each group, and
`GroupedCounts` in `counts.py` defines groups and cells.
"""

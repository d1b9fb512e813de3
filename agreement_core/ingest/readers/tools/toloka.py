"""Reads the assignments of a Toloka pool."""

from typing import ClassVar

from agreement_core.ingest.readers.tools.crowd import CrowdReader


class Toloka(CrowdReader):
    name = format = "toloka"
    field_names: ClassVar = {
        "assignment:task_id": "case_id",
        "assignment:worker_id": "rater",
        "assignment:submitted": "labelled_at",
    }
    prefixes = ("input:", "output:")
    header_names = ("assignment:task_id", "assignment:worker_id")
    worker = "assignment:worker_id"
    status = "assignment:status"
    inputs, answers = prefixes
    golden = "golden:"
    changing = ("assignment:accepted", "assignment:rejected", "assignment:reward", "accept:")


READERS = [Toloka()]

"""Reads the results of an Amazon Mechanical Turk batch."""

from typing import ClassVar

from agreement_core.ingest.readers.tools.crowd import CrowdReader


class MTurk(CrowdReader):
    name = format = "mturk"
    field_names: ClassVar = {"hitid": "case_id", "workerid": "rater", "submittime": "labelled_at"}
    prefixes = ("input.", "answer.")
    header_names = ("hitid", "workerid")
    worker = "workerid"
    status = "assignmentstatus"
    inputs, answers = prefixes
    changing = ("approv", "reject", "lifetime", "last", "requesterfeedback", "numberofsimilar")


READERS = [MTurk()]

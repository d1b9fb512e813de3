"""Keeps tracebacks out of Prefect's logs when the message already says what to mend."""

import logging

from agreement_core.errors import AgreementError


def log_mistakes_plainly() -> None:
    for name in ("prefect.flow_runs", "prefect.task_runs", "prefect.engine"):
        logging.getLogger(name).addFilter(_without_traceback)


def _without_traceback(record: logging.LogRecord) -> bool:
    if record.exc_info and isinstance(record.exc_info[1], AgreementError):
        record.exc_info = None
    return True

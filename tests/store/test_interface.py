"""The ledger's tables are the store's own business."""

import re
from pathlib import Path

import agreement_core

SQL_CALL = re.compile(r"\bledger\.(db\.(?:execute|sql)|execute|frame|rows|value|insert|appender)\(")


def test_only_the_store_sends_sql_to_the_ledger():
    package = Path(agreement_core.__file__).parent
    senders = {
        path.parent.name for path in package.rglob("*.py") if SQL_CALL.search(path.read_text())
    }
    assert senders == {"store"}

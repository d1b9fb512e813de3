"""Keeps what was forgotten from coming back with a later export, by digests alone."""

import hashlib
from collections.abc import Iterable

import polars as pl

from agreement_core.store.ledger import Ledger


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


class Forgotten:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        rows = ledger.rows("SELECT kind, sha256, content FROM forgotten")
        self._cases = {digest for kind, digest, _ in rows if kind == "case"}
        self._files = {(digest, content) for kind, digest, content in rows if kind == "file"}

    @property
    def has_cases(self) -> bool:
        return bool(self._cases)

    def has_case(self, case_id: str) -> bool:
        return _digest(case_id) in self._cases

    def has_file(self, path: str, sha256: str) -> bool:
        """Under its old name, or with its old bytes."""
        name = _digest(path)
        return any(name == barred or sha256 == content for barred, content in self._files)

    def add_cases(self, ids: Iterable[str]) -> None:
        rows = pl.DataFrame({"sha256": list(map(_digest, ids))})
        self.ledger.insert("forgotten", rows.with_columns(kind=pl.lit("case")))

    def add_file(self, path: str, sha256: str | None) -> None:
        add = "INSERT INTO forgotten VALUES ('file', $name, $content)"
        self.ledger.execute(add, name=_digest(path), content=sha256)

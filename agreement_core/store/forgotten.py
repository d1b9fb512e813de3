"""The list of forgotten cases, files and raters, kept as digests to hold later exports to it."""

import hashlib
import uuid
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

import polars as pl

from agreement_core.config import FileSet, Source
from agreement_core.config.renaming import ALIAS, PSEUDONYM
from agreement_core.config.sources import FIELDS
from agreement_core.engine.dictionary import RATER
from agreement_core.store.ledger import Ledger
from agreement_core.support.pseudonyms import Pseudonyms, name_digest

_RENAMED_AFTER = "renamed_after_run"
_ERASURE = "erasure"


def id_rules(sources: Iterable[FileSet]) -> set[str]:
    """Returns, as JSON, sources that read case ids as these do and need no other column."""
    rules = set()
    for source in sources:
        constants = source.set if isinstance(source, Source) else {}
        of_ids = {key: v for key, v in constants.items() if key == "case_id" or key not in FIELDS}
        rule = Source(
            path="",
            query=source.query,
            columns={field: names for field, names in source.columns.items() if field == "case_id"},
            set={**of_ids, "rater": "", "label": ""},
        )
        rules.add(rule.model_dump_json(exclude_defaults=True))
    return rules


def last_erasure(ledger: Ledger) -> str | None:
    """Returns a token that changes with every `forget`, or None if there has been none."""
    return ledger.meta(_ERASURE)


def note_renaming(ledger: Ledger, latest_run_id: int) -> None:
    ledger.set_meta(_RENAMED_AFTER, str(latest_run_id))


def is_renamed_since(ledger: Ledger, run_id: int) -> bool:
    """Returns whether a rater was forgotten while this run was the latest."""
    return ledger.meta(_RENAMED_AFTER) == str(run_id)


class Forgotten:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        rows = ledger.rows("SELECT kind, sha256, content FROM forgotten")
        self._cases = {digest for kind, digest, _ in rows if kind == "case"}
        self._names = {digest for kind, digest, _ in rows if kind == "file"}
        self._contents = {content for kind, _, content in rows if kind == "file" and content}
        self._raters = {digest: content for kind, digest, content in rows if kind == "rater"}
        self.raters = Pseudonyms(self._raters, self._other_raters() if self._raters else ())
        self._by_rule: dict[str, set[str]] = defaultdict(set)
        for digest, rule in ledger.rows("SELECT sha256, id_rule FROM forgotten_under"):
            self._by_rule[rule].add(digest)

    def __bool__(self) -> bool:
        return bool(self._cases or self._names)

    @property
    def has_cases(self) -> bool:
        return bool(self._cases)

    @property
    def rules(self) -> list[str]:
        """The `id_rules` that were in force when any case was forgotten."""
        return sorted(self._by_rule)

    def has_case(self, case_id: str, rule: str | None = None) -> bool:
        """Tells whether an id was forgotten: at all, or while ids were read by `rule`."""
        return _digest(case_id) in (self._by_rule[rule] if rule else self._cases)

    def has_name(self, paths: Iterable[str]) -> bool:
        return not self._names.isdisjoint(map(_digest, paths))

    def has_content(self, sha256: str) -> bool:
        return sha256 in self._contents

    def add_cases(self, ids: Collection[str], rules: Collection[str]) -> None:
        digests = pl.DataFrame({"sha256": list(map(_digest, ids))}, {"sha256": pl.String})
        under = pl.DataFrame({"id_rule": list(rules)}, {"id_rule": pl.String})
        self.ledger.insert("forgotten", digests.with_columns(kind=pl.lit("case")))
        self.ledger.insert("forgotten_under", digests.join(under, how="cross"))

    def add_file(self, paths: Iterable[str], sha256: str | None) -> None:
        add = "INSERT INTO forgotten VALUES ('file', $name, $content)"
        for path in paths:
            self.ledger.execute(add, name=_digest(path), content=sha256)

    def add_rater(self, names: Sequence[str]) -> None:
        """Gives a pseudonym to a rater's name, which comes first, and to each of their aliases."""
        n_raters = sum(ALIAS not in each for each in self._raters.values())
        own = self._raters.get(name_digest(names[0])) or f"{PSEUDONYM}{n_raters + 1}"
        for place, name in enumerate(names):
            if (digest := name_digest(name)) not in self._raters:
                n_aliases = sum(each.startswith(own + ALIAS) for each in self._raters.values())
                self._raters[digest] = new = f"{own}{ALIAS}{n_aliases + 1}" if place else own
                add = "INSERT INTO forgotten VALUES ('rater', $digest, $pseudonym)"
                self.ledger.execute(add, digest=digest, pseudonym=new)

    def _other_raters(self) -> set[str]:
        names = (key for kind, key, _ in self.ledger.dictionary.rows if kind == RATER)
        return {name for name in names if name_digest(name) not in self._raters}

    def start_erasure(self) -> None:
        self.ledger.set_meta(_ERASURE, uuid.uuid4().hex)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()

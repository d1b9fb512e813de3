"""Notices stored labels that counted under a class which the config no longer has."""

from collections.abc import Iterator, Mapping
from functools import cached_property

from agreement_core.config import Config
from agreement_core.ingest.mapping.answers import Rubric
from agreement_core.store.ledger import Ledger
from agreement_core.store.published import configs_by_last_run
from agreement_core.support.cells import quoted
from agreement_core.support.normalize import fold
from agreement_core.support.text import counted
from agreement_core.support.toml import section


class DroppedClasses:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def among(self, rejected: Mapping[str, int], config: Config, since_run: int) -> str | None:
        """Returns the remedy if some bad rows, stored in `since_run`, hold a class of a run since.

        `rejected` counts the rows for each reason.
        """
        for question, label, fault in self._faults(config, since_run) if rejected else ():
            if n := sum(rows for reason, rows in rejected.items() if fold(reason) == fold(fault)):
                return (
                    f"{counted(n, 'stored label')} of the former class {quoted(label)} would no "
                    f"longer count. Under {section('questions', question)}, give that class its "
                    "new name with `recode`, or list it in `classes` or `missing`."
                )
        return None

    def _faults(self, config: Config, since_run: int) -> Iterator[tuple[str, str, str]]:
        """Yields each question and former class, with the reason that rejects its rows today."""
        earlier = [each for last_run, each in self._configs if last_run >= since_run]
        for name, question in config.questions.items():
            versions = {v for each in (config, *earlier) for v in each.question(name).rubrics}
            for version in (None, *sorted(versions)):
                rubric = Rubric(name, question.under(version))
                former = {label for e in earlier for label in e.question(name, version).classes}
                for label in sorted(former):
                    if fault := rubric.read(label).fault:
                        yield name, label, fault

    @cached_property
    def _configs(self) -> list[tuple[int, Config]]:
        return configs_by_last_run(self._ledger)

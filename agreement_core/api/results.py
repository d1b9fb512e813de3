"""`open_results`: a store's published tables and its gate."""

from pathlib import Path
from typing import TYPE_CHECKING

from agreement_core.api.compare import compare
from agreement_core.store.results import ResultsFile
from agreement_core.support.paths import DEFAULT_STORE, RESULTS

if TYPE_CHECKING:
    import polars as pl

    from agreement_core.gate import Gate, Names


class Results(ResultsFile):
    """The results as they were when opened. Each table and view is an attribute, as a frame."""

    def gate(
        self,
        question: "Names" = None,
        slice: "Names" = None,
        max_age: int | None = None,
        model: str | None = None,
    ) -> "Gate":
        """True if a job may use these labels; else see its `reasons`.

        `slice` is NAME=VALUE, and `max_age` is in days. Of several questions or slices, each must
        pass. With `model`, it asks whether that model's verdicts may be used.
        """
        from agreement_core.gate import gate  # a plain query need not load the config's models

        return gate(self, question, slice, max_age, model)

    def compare(self, model_a: str, model_b: str) -> "pl.DataFrame":
        """B's kappa less A's on the cases that both labelled, with its paired interval."""
        return compare(self, model_a, model_b)

    def consensus(self, question: str | None = None) -> "pl.DataFrame":
        """Each case's likeliest `label` and its `probability`, with raters weighed by skill."""
        from agreement_core.work.consensus import consensus

        return consensus(self, question)

    def queue(
        self,
        purpose: str,
        limit: int | None = None,
        question: str | None = None,
        random: bool = False,
    ) -> "pl.DataFrame":
        """The cases that wait for "adjudication", "second-label" or "redo", most useful first.

        `not_raters` must not get a case, and its answer needs the `role`. With `random`, second
        labels are drawn so that they may count in agreement.
        """
        from agreement_core.work.queue import queue

        return queue(self, purpose, limit, question, random).rows


def open_results(store: str | Path = DEFAULT_STORE) -> Results:
    """Opens what the store has published, read-only. It never blocks a run, nor a run it."""
    path = Path(store).expanduser()
    return Results(path.parent if path.name == RESULTS else path)  # a run prints the file's path

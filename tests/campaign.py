"""A project folder that tests fill with made-up labels and drive as a user would."""

import io
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from unittest import mock

import polars as pl

from agreement_core import open_results
from agreement_core.cli import invoke

COMMAND = [sys.executable, "-P", "-m", "agreement_core"]


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err


class Campaign:
    def __init__(self, folder):
        self.folder = folder
        self.config = folder / "agreement.toml"
        self.store = folder / "agreement-store"

    def configure(self, top="", source="", path="*.csv", rest=""):
        """`top` goes above the one source, `source` inside it, and `rest` below it."""
        self.config.write_text(f'{top}\n[[sources]]\npath = "{path}"\n{source}\n{rest}\n')
        return self

    def write(self, name, content):
        """Takes text, a frame, or rows: dicts, or tuples of case_id, rater and label."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, list):
            is_short = not content or isinstance(content[0], tuple)
            schema = ["case_id", "rater", "label"] if is_short else None
            content = pl.DataFrame(content, schema, orient="row", infer_schema_length=None)
        text = content if isinstance(content, str) else content.write_csv()
        path.write_text(text, encoding="utf-8")
        return path

    def cli(self, *arguments):
        """Calls the command in this process, with this project's config."""
        config = ["--config", self.config] if self.config else []
        argv = ["agreement", *map(str, [*arguments, *config])]
        out, err = io.StringIO(), io.StringIO()
        with mock.patch("sys.argv", argv), redirect_stdout(out), redirect_stderr(err):
            try:
                invoke()
            except SystemExit as stop:
                return Outcome(stop.code or 0, out.getvalue(), err.getvalue())

    def run(self, *arguments, code=0):
        outcome = self.cli("run", "--no-prefect", *arguments)
        assert outcome.code == code, outcome.text
        return outcome

    def frame(self, query):
        with open_results(self.store) as results:
            return results.sql(query)

    def sql(self, query):
        return self.frame(query).rows()

    def coverage(self, comparison="independent", question=None):
        """The counts of one question's whole population, without those that are zero."""
        where = f"slice_name = 'all' AND comparison = '{comparison}'"
        where += f" AND question = '{question}'" if question else ""
        row = self.frame(f"SELECT COLUMNS('^n_') FROM latest_coverage WHERE {where}")
        return {name: n for name, n in row.row(named=True).items() if n}

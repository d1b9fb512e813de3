"""Exports a review's cases for adjudication, in forms that can be read back as reference labels."""

import json
import tomllib
from dataclasses import dataclass
from typing import Any
from xml.sax.saxutils import quoteattr

import polars as pl

from agreement_core.config import Source
from agreement_core.model.records import BOOKKEEPING
from agreement_core.reviews.disputed import ReviewedCases
from agreement_core.support.spreadsheet import inert_csv
from agreement_core.support.text import listed

_MOST_CLASSES = 30
_UNIT = ["case_id", "case_version", "rubric_version", "question"]
# Text that `inert_csv` may have put an apostrophe before, with any that it had already.
_ESCAPABLE = r"'*\s*[=+@-]"
_UNESCAPED = f"regexp_replace(COLUMNS(*), $$^'({_ESCAPABLE})$$, $$\\1$$)"  # `$$` quotes text in SQL


@dataclass(frozen=True)
class Export:
    """An exported file's content, and the instructions to print with it."""

    n_cases: int
    content: str
    instructions: str


def as_sheet(cases: ReviewedCases) -> Export:
    """Returns the cases as a CSV sheet with an empty column `label`."""
    rows = _to_adjudicate(cases)
    # Under this prefix a column is not read back, so it cannot change a case's attributes.
    context = dict.fromkeys(["first_pass", *cases.shown_columns, *cases.slice_columns])
    sheet = rows.select(
        "case_id",
        pl.lit(None, pl.String).alias("label"),
        pl.col(*context).name.prefix(BOOKKEEPING),
        pl.col(_UNIT[1:]).replace("", None),
        role=pl.lit("reference"),
        rater=pl.lit(None, pl.String),
    )
    # One that has an apostrophe already gets another, so that taking one off is always right.
    sheet = sheet.with_columns(pl.col(_UNIT).str.replace(f"^'{_ESCAPABLE}", "'$0"))
    names = pl.concat(
        [*(sheet[name] for name in _UNIT), pl.Series(cases.question["classes"], dtype=pl.String)]
    )
    source = '[[sources]]\npath = "adjudicated/*.csv"'
    if names.str.contains(f"^{_ESCAPABLE}").any():
        source += (
            f"\nquery = '''SELECT {_UNESCAPED} FROM file'''  # undoes the guard against formulas"
        )
    example = ', as a list such as ["a", "b"]' if cases.has_sets else ""
    return Export(
        rows.height,
        inert_csv(sheet),
        f"Fill in the column `label`{example}.{_choices(cases)}\n{_way_back(cases, source)}",
    )


def as_tasks(cases: ReviewedCases) -> Export:
    """Returns the cases as Label Studio tasks."""
    rows = _to_adjudicate(cases)
    shown = [name for name in cases.shown_columns if name not in _UNIT]

    def data(row: dict[str, Any]) -> dict[str, str]:
        # Data comes back as attributes: the case's own, and `first_pass`, which the source blanks.
        kept = {name: row[name] for name in shown if row[name] not in (None, "(mixed)")}
        return {"text": "", **kept, **{name: row[name] for name in [*_UNIT, "first_pass"]}}

    source = (
        '[[sources]]\npath = "adjudicated/*.json"\n'
        'columns = { case_id = "data.case_id", question = "data.question" }\n'
        'set = { role = "reference", first_pass = "" }'
    )
    tasks = [{"data": data(row)} for row in rows.iter_rows(named=True)]
    return Export(
        rows.height,
        json.dumps(tasks, ensure_ascii=False, indent=2) + "\n",
        f"Import the tasks into a project with this labelling interface:\n\n{_interface(cases)}\n\n"
        f"Export the answers as JSON. {_way_back(cases, source)}",
    )


def first_pass(cases: ReviewedCases) -> pl.Expr:
    """Returns an expression for all raters' labels in one line. Sets are written as JSON lists."""
    rater, label = pl.element().struct.field("key"), pl.element().struct.field("value")
    if cases.has_sets:
        members = '["' + label.str.replace_all("|", '", "', literal=True) + '"]'
        label = pl.when(label == "").then(pl.lit("[]")).otherwise(members)
    return pl.col("labels").list.eval(rater + ": " + label).list.join("; ").alias("first_pass")


def _to_adjudicate(cases: ReviewedCases) -> pl.DataFrame:
    """Returns the disputed cases that have no reference yet."""
    return cases.disputed.filter(pl.col("basis") != "reference").with_columns(first_pass(cases))


def _choices(cases: ReviewedCases) -> str:
    """Returns the sentence that lists the valid classes, if there are any."""
    if not (classes := cases.question["classes"]):
        return ""
    choices = f" The classes are {listed(classes, most=_MOST_CLASSES)}."
    if cases.config.question(cases.review["question"], cases.review["rubric_version"]).classes:
        return choices
    return f"{choices} Declare them as `classes` in the config, or a mistyped answer counts too."


def _way_back(cases: ReviewedCases, source: str) -> str:
    """Says where to save the answers, and gives the `source` to add if the config lacks it."""
    save = "Save the file under adjudicated/, beside the config"
    if Source(**tomllib.loads(source)["sources"][0]) in cases.config.sources:
        return f"{save}. The next run reads it."
    return f"{save}, and add this source for the next run:\n\n{source}"


def _interface(cases: ReviewedCases) -> str:
    """Returns the XML of a Label Studio labelling interface for the question."""
    control = ['  <Number name="answer" toName="text"/>']
    if classes := cases.question["classes"]:
        choice = "multiple" if cases.has_sets else "single"
        control = [
            f'  <Choices name="answer" toName="text" choice="{choice}">',
            *(f"    <Choice value={quoteattr(name)}/>" for name in classes),
            "  </Choices>",
        ]
    texts = [f'  <Text name="{name}" value="${name}"/>' for name in ("text", "first_pass")]
    return "\n".join(["<View>", *texts, *control, "</View>"])

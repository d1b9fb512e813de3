"""Exports disputed cases for adjudication, in forms that can be read back as reference labels."""

import json
import tomllib
from dataclasses import dataclass
from typing import Any
from xml.sax.saxutils import quoteattr

import polars as pl

from agreement_core.config import Config, Source
from agreement_core.errors import UsageError
from agreement_core.model.marks import BOXES
from agreement_core.model.records import BOOKKEEPING
from agreement_core.model.scales import SCALES
from agreement_core.support.spreadsheet import inert_csv
from agreement_core.support.text import first_few, listed
from agreement_core.support.toml import section

_MOST_CLASSES = 30
_MOST_QUESTIONS = 10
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


@dataclass(frozen=True)
class CasesToAdjudicate:
    """Cases to adjudicate, from a review or from the queue."""

    rows: pl.DataFrame  # the unit's columns, and those that the adjudicator is to see
    shown: list[str]  # those of them that the config's `show` names
    questions: list[dict[str, Any]]  # their rows of `questions`
    config: Config


def as_sheet(cases: CasesToAdjudicate) -> Export:
    """Returns the cases as a CSV sheet with an empty column `label`."""
    sheet = cases.rows.select(
        "case_id",
        pl.lit(None, pl.String).alias("label"),
        # Under this prefix a column is not read back, so it cannot change a case's attributes.
        pl.exclude(_UNIT).name.prefix(BOOKKEEPING),
        pl.col(_UNIT[1:]).replace("", None),
        role=pl.lit("reference"),
        rater=pl.lit(None, pl.String),
    )
    # One that has an apostrophe already gets another, so that taking one off is always right.
    sheet = sheet.with_columns(pl.col(_UNIT).str.replace(f"^'{_ESCAPABLE}", "'$0"))
    classes = [name for question in cases.questions for name in question["classes"]]
    names = pl.concat([*(sheet[name] for name in _UNIT), pl.Series(classes, dtype=pl.String)])
    source = '[[sources]]\npath = "adjudicated/*.csv"'
    if names.str.contains(f"^{_ESCAPABLE}").any():
        source += (
            f"\nquery = '''SELECT {_UNESCAPED} FROM file'''  # undoes the guard against formulas"
        )
    return Export(sheet.height, inert_csv(sheet), f"{_how(cases)}\n{_way_back(cases, source)}")


def as_tasks(cases: CasesToAdjudicate) -> Export:
    """Returns the cases as Label Studio tasks."""
    if len(names := dict.fromkeys(each["question"] for each in cases.questions)) > 1:
        raise UsageError(
            f"A Label Studio project asks one question, and these cases are of {listed(names)}. "
            "Choose one with --question."
        )
    if any(each["scale"] == BOXES for each in cases.questions):
        raise UsageError("Tasks cannot show the images of these boxes. Write a .csv of the cases.")
    rows, votes = cases.rows, [name for name in ["first_pass"] if name in cases.rows.columns]

    def data(row: dict[str, Any]) -> dict[str, str]:
        # Data comes back as attributes: the case's own, and `first_pass`, which the source blanks.
        kept = {name: row[name] for name in cases.shown if row[name] not in (None, "(mixed)")}
        return {"text": "", **kept, **{name: row[name] for name in [*_UNIT, *votes]}}

    source = (
        '[[sources]]\npath = "adjudicated/*.json"\n'
        'columns = { case_id = "data.case_id", question = "data.question" }\n'
        'set = { role = "reference", first_pass = "" }'
    )
    tasks = [{"data": data(row)} for row in rows.iter_rows(named=True)]
    interface = _interface(cases.questions, ["text", *votes])
    return Export(
        rows.height,
        json.dumps(tasks, ensure_ascii=False, indent=2) + "\n",
        f"Import the tasks into a project with this labelling interface:\n\n{interface}\n\n"
        f"Export the answers as JSON. {_way_back(cases, source)}",
    )


def _how(cases: CasesToAdjudicate) -> str:
    """Says how to fill in a sheet, with a line for each question where they differ."""
    forms = [_form(question, cases.config) for question in cases.questions]
    if len(set(forms)) < 2:
        return f"Fill in the column `label`{forms[0] if forms else '.'}"
    lines = [
        f"  For {' under '.join(filter(None, [each['question'], each['rubric_version']]))}{form}"
        for each, form in zip(cases.questions, forms, strict=True)
    ]
    return "\n".join(
        ["Fill in the column `label`.", *first_few(lines, _MOST_QUESTIONS, "questions")]
    )


def _form(question: dict[str, Any], config: Config) -> str:
    """Ends a sentence with the form of an answer, and lists the valid classes if there are any."""
    scale = SCALES[question["scale"]]
    form = ', as a list such as ["a", "b"].' if scale.has_sets else "."
    if scale.has_marks:
        form = ", as a JSON list of marks like the raters', or [] for none."
        if config.question(question["question"]).scale is None:  # only a tool's export shows it
            place = section("questions", question["question"])
            form += f' To read those, the config needs scale = "{scale.name}" under {place}.'
    if not question["classes"]:
        return form
    form += f" The classes are {listed(question['classes'], most=_MOST_CLASSES)}."
    if config.question(question["question"], question["rubric_version"]).classes:
        return form
    return f"{form} Declare them as `classes` in the config, or a mistyped answer counts too."


def _way_back(cases: CasesToAdjudicate, source: str) -> str:
    """Says where to save the answers, and gives the `source` to add if the config lacks it."""
    save = "Save the file under adjudicated/, beside the config"
    if any(each.after_recoding() != each for each in cases.config.questions.values()):
        source += "\nrecoded = true  # or `recode` would change the answers a second time"
    if (wanted := Source(**tomllib.loads(source)["sources"][0])) in cases.config.sources:
        return f"{save}. The next run reads it."
    if any(each.path == wanted.path for each in cases.config.sources):
        return f"{save}, and change that folder's source to this before the next run:\n\n{source}"
    return f"{save}, and add this source for the next run:\n\n{source}"


def _interface(rubrics: list[dict[str, Any]], shown: list[str]) -> str:
    """Returns the XML of a Label Studio labelling interface for one question's rubric versions."""
    control = ['  <Number name="answer" toName="text"/>']
    if classes := dict.fromkeys(name for rubric in rubrics for name in rubric["classes"]):
        scale = SCALES[rubrics[0]["scale"]]
        tag, choice = (
            "Label" if scale.has_marks else "Choice",
            "multiple" if scale.has_sets else "single",
        )
        control = [
            f'  <{tag}s name="answer" toName="text" choice="{choice}">',
            *(f"    <{tag} value={quoteattr(name)}/>" for name in classes),
            f"  </{tag}s>",
        ]
    texts = [f'  <Text name="{name}" value="${name}"/>' for name in shown]
    return "\n".join(["<View>", *texts, *control, "</View>"])

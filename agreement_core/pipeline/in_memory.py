"""A run on frames alone: it aligns, counts, scores and checks mapped labels without a ledger."""

import datetime as dt
from collections import defaultdict
from dataclasses import replace

import polars as pl

from agreement_core import checks
from agreement_core.checks.evidence import (
    CASE_NO,
    Encoded,
    FileFacts,
    RunEvidence,
    SampleSize,
    label_facts,
    named_usage,
    pairs_on_marks,
)
from agreement_core.checks.free_text import LABELS_READ, find_free_text
from agreement_core.checks.strays import find_strays, stray_notes
from agreement_core.config import Config
from agreement_core.engine.align.derive import frame_types
from agreement_core.engine.align.roster import Roster
from agreement_core.engine.align.scopes import SCOPE, survey_scopes
from agreement_core.engine.align.slices import CASE, Slicer, grouping_names
from agreement_core.engine.align.units import Aligned, align
from agreement_core.engine.count import COUNT_TABLES, count
from agreement_core.engine.decode import add_up, decode
from agreement_core.engine.dictionary import (
    CONFLICT,
    EVERYTHING,
    RATER,
    VERSION,
    Dictionary,
    declare_spellings,
    encode_labels,
)
from agreement_core.engine.marks.panels import Comparers
from agreement_core.ingest.two_weights import weight_notes
from agreement_core.model.codes import Comparison, Role
from agreement_core.model.labels import ATTRIBUTE_KEYS, GIVEN_BY, Mapped
from agreement_core.model.notes import note_rows
from agreement_core.pipeline.scope_tables import scope_tables
from agreement_core.schemas.judges import JUDGE_TABLES
from agreement_core.schemas.marks import MARKS
from agreement_core.support.normalize import fold

_RUN_ID = 1


def result_tables(mapped: Mapped, config: Config) -> dict[str, pl.DataFrame]:
    """Returns the rows that a first run on these labels would publish, by table."""
    dictionary, today = Dictionary(), dt.datetime.now(dt.UTC).date()
    declare_spellings(dictionary, config)
    # One column, so that labels and attributes get their case numbers from one dictionary.
    ids = pl.concat([mapped.labels["case_id"], mapped.case_attributes["case_id"]])
    numbers = ids.cast(pl.Categorical(pl.Categories.random())).to_physical()
    case_ids = pl.DataFrame({"case_no": numbers, "case_id": ids})
    labels = mapped.labels.with_columns(case_no=numbers[: mapped.labels.height]).drop("case_id")
    labels = encode_labels(labels, dictionary).with_columns(
        day=pl.col("labelled_at").dt.date().fill_null(today),
        copies=1,
        first_run=_RUN_ID,
        last_run=_RUN_ID,
        batch_id=1,
    )
    attributes = mapped.case_attributes.with_columns(
        dictionary.encode(VERSION, mapped.case_attributes["case_version"]),
        numbers[mapped.labels.height :].alias(CASE),
    )
    free_text = _free_text(labels, dictionary, config)
    labels = labels.filter(~pl.col("question").is_in(free_text))
    scopes, crowded = survey_scopes(labels, dictionary)
    multilabel = set(map(fold, mapped.multilabel))
    uses = labels.group_by("question", "role", "label").len("n")
    strays = find_strays(uses, dictionary, config, multilabel)
    roster, comparers = Roster.of(config, dictionary), Comparers(dictionary, config)
    aligned = align(labels, scopes, dictionary, strays, roster, comparers=comparers)
    if grouping_names(config):
        types = frame_types(attributes, config.derive)
        slicer = Slicer(config, types, mapped.case_attributes.columns)
        aligned = replace(aligned, units=slicer.add_slices(aligned.units, attributes, dictionary))

    parts = defaultdict(list)
    for name, rows in count(aligned, crowded, comparers=comparers):
        if rows.height:
            parts[rows[SCOPE].row(0), name].append(rows)
    totals = {s: {name: add_up(name, parts[s, name]) for name in COUNT_TABLES} for s in scopes}

    tables, questions = defaultdict(list, marks=[MARKS.empty]), []
    for table in filter(lambda each: each.keeps_history, JUDGE_TABLES):  # in case there is no model
        tables[table.name.removesuffix("_history")].append(table.empty)
    for scope, own in totals.items():
        counts, coverage = decode(scope, own, dictionary, config, multilabel)
        usage = named_usage(own["usage"], dictionary)
        for name, rows in scope_tables(counts, coverage, usage, config, _RUN_ID, today).items():
            tables[name.removesuffix("_history")].append(rows)
        questions.append((counts.question, counts.scale.name, counts.scale.classes.to_list()))

    encoded = _evidence(list(totals.values()), case_ids, labels, aligned, attributes, dictionary)
    evidence = RunEvidence(
        config=config,
        labels=label_facts(encoded, dictionary),
        questions=pl.DataFrame(questions, ["question", "scale", "classes"], orient="row"),
        coverage=pl.concat(tables["coverage"]).filter(comparison="independent", slice_name="all"),
        rejections=mapped.rejected.group_by(key=pl.col("reason").str.to_lowercase()).agg(
            pl.min("reason"), n=pl.n_unique("row_number")
        ),
        files=[FileFacts("", "", mapped.notes)],
        free_text=[dictionary.spelling(term) for term in free_text],
    )
    n_left_out = aligned.units.filter("weights_differ")["case_no"].n_unique()
    notes = [
        *checks.check_run(evidence),
        *stray_notes(strays, dictionary),
        *weight_notes(n_left_out),
    ]
    general = note_rows(notes, config.checks.accept)
    tables["notes"].append(general.with_columns(run_id=pl.lit(_RUN_ID, pl.Int64)))
    return {name: pl.concat(frames, how="diagonal") for name, frames in tables.items()}


def _free_text(labels: pl.DataFrame, dictionary: Dictionary, config: Config) -> list[int]:
    given = labels["question", "case_no", "rater", "label"].drop_nulls("label")

    def newest_labels(question: int) -> pl.DataFrame:
        return given.filter(question=question).top_k(LABELS_READ, by="case_no")

    return find_free_text(given["question"].unique().to_list(), newest_labels, dictionary, config)


def _evidence(
    totals: list[dict[str, pl.DataFrame]],
    case_ids: pl.DataFrame,
    labels: pl.DataFrame,
    aligned: Aligned,
    attributes: pl.DataFrame,
    dictionary: Dictionary,
) -> Encoded:
    """Returns from frames what `store.evidence.load_label_facts` returns from the ledger."""
    n, case_no = pl.col("n"), pl.col("case_no")
    usage, pairs, sums = (pl.concat(own[n] for own in totals) for n in ("usage", "pairs", "sums"))
    case_ids = case_ids.unique("case_no").sort("case_no")
    size = SampleSize.of(int(usage["n"].sum()), case_ids.height)
    key = pl.col("case_id").str.strip_chars_start("0").str.to_lowercase()
    referenced = aligned.ratings.filter(role=Role.REFERENCE)["case_no"].unique().sort()
    chosen = [
        case_ids["case_no"].tail(size.newest),
        referenced.tail(size.referenced),
        case_ids.filter(key.is_duplicated()).sort(key, case_no)["case_no"].head(size.twins),
    ]
    is_picked = case_no.is_in(pl.concat(chosen).implode())
    described = attributes.filter(pl.col(CASE).is_in(chosen[0].tail(size.described).implode()))
    return Encoded(
        usage=usage.with_columns(n_conflict=n * (pl.col("label") == CONFLICT)),
        names=labels["rater"],
        pairs=pairs.filter(comparison=Comparison.INDEPENDENT.value, slice=EVERYTHING)
        .group_by("question", "rater_a", "rater_b")
        .agg(n.sum(), n_differ=n.filter(pl.col("label_a") != pl.col("label_b")).sum())
        .vstack(pairs_on_marks(sums)),
        case_ids=case_ids.filter(is_picked),
        units=aligned.units.filter(is_picked),
        ratings=aligned.ratings.filter(is_picked),
        labels=labels.filter(is_picked),
        attributes=described.with_columns(
            pl.struct(CASE, "case_version").rank("dense").alias(CASE),
            pl.col(CASE).alias(CASE_NO),
            pl.concat_list(dictionary.encode(RATER, described[GIVEN_BY])).alias(GIVEN_BY),
        ).drop(set(ATTRIBUTE_KEYS) - {GIVEN_BY}),
    )

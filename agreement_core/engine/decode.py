"""Turns stored counts, in which names are dictionary numbers, into the `Counts` that are scored."""

from collections.abc import Mapping
from functools import cache

import polars as pl

from agreement_core import limits
from agreement_core.config import Config, Question
from agreement_core.engine.align.scopes import SCOPE
from agreement_core.engine.count import COUNT_TABLES, LAST_CALLS, NONE
from agreement_core.engine.dictionary import CONFLICT, REFERENCE, TERM, Dictionary
from agreement_core.engine.groups import Groups
from agreement_core.engine.marks.panels import mixed_answers
from agreement_core.engine.oversize import too_many_classes, too_many_slice_values
from agreement_core.engine.patterns import pattern_members
from agreement_core.errors import ConfigError
from agreement_core.model.codes import Comparison, Role, names
from agreement_core.model.counts import Counts, stray_raters
from agreement_core.model.marks import PART, Share, kind_of
from agreement_core.model.scales import SCALES, default_name
from agreement_core.support.normalize import MEMBER_SEPARATOR, fold, is_set

Tables = Mapping[str, pl.DataFrame]
_LABELS = ["label", "label_a", "label_b", "rater_label", "reference"]
_NAMED = [*_LABELS, "rater", "rater_a", "rater_b", "model", "model_a", "model_b"]
_TYPES = {
    **dict.fromkeys(["comparison", "role"], pl.UInt8()),
    **dict.fromkeys(LAST_CALLS, pl.Boolean()),
    "weight": pl.Float64(),
    "cluster": pl.Int64(),
}


@cache
def no_counts(name: str) -> pl.DataFrame:
    """Returns an empty frame with the columns of the count table `name`."""
    table = COUNT_TABLES[name]
    keys = {key: _TYPES.get(key, TERM()) for key in table.keys}
    return pl.DataFrame(schema={**keys, **dict.fromkeys(table.sums, pl.Int64())})


def add_up(name: str, parts: list[pl.DataFrame]) -> pl.DataFrame:
    """Sums the rows of a count table by key, and drops those whose sums are all zero."""
    table = COUNT_TABLES[name]
    if not parts:
        return no_counts(name)
    rows = pl.concat(part[[*table.keys, *table.sums]] for part in parts)
    totals = rows.group_by(table.keys).agg(pl.col(table.sums).sum())
    return totals.filter(pl.any_horizontal(pl.col(table.sums) != 0))


def decode(
    scope: tuple[int, int],
    tables: Tables,
    dictionary: Dictionary,
    config: Config,
    multilabel: set[str],
) -> tuple[Counts, pl.DataFrame]:
    """Returns the counts and the coverage rows of one question and rubric version.

    `multilabel` holds the folded names of the questions whose answers a tool says are sets.
    """
    question, rubric_version = map(dictionary.spelling, scope)
    if tables["coverage"]["n_changed"].sum():
        tables = {name: _complete_current(name, rows) for name, rows in tables.items()}
    usage = tables["usage"]
    respelled = respell_sets(usage["label"], dictionary)
    judged = tables["judged"]
    patterns = pl.concat([tables["cases"]["pattern"], judged["pattern"], judged["calls"]])
    members = pattern_members(patterns.filter(patterns != NONE), dictionary)
    frames = {**tables, "patterns": members, "judged": judged.filter(judged["is_latest"])}
    named = {name: name_terms(rows, dictionary, respelled) for name, rows in frames.items()}
    labels = named["usage"]["label"].filter(usage["label"] != CONFLICT).unique().sort().to_list()
    raters = named["usage"].filter(role=Role.INDEPENDENT)["rater"].unique().sort().to_list()
    coverage = named["coverage"].drop("n_changed")
    _check_slices(coverage)
    settings = config.question(question, rubric_version)
    if kind := kind_of_answers(question, labels):
        settings, labels = settings.model_copy(update={"scale": kind}), classes_in(named["sums"])
    counts = Counts(
        question=question,
        rubric_version=rubric_version,
        settings=_settle_scale(question, settings, labels, fold(question) in multilabel),
        labels=labels,
        raters=raters,
        stray_raters=stray_raters(named["usage"]),
        patterns=named["patterns"],
        cases=named["cases"],
        pairs=named["pairs"],
        by_rater=named["by_rater"],
        judged=named["judged"],
        judged_by_rater=named["judged_by_rater"],
        judged_pairs=named["judged_pairs"],
        sums=named["sums"],
        slices=coverage.select("comparison", "slice_name", "slice_value"),
    )
    return counts, coverage


def kind_of_answers(question: str, labels: list[str]) -> str | None:
    """Returns `spans` or `boxes` if a question's labels stand in for those, and else None."""
    if not pl.Series(labels, dtype=pl.String).str.starts_with(PART).any():
        return None
    if len(kinds := set(map(kind_of, labels))) > 1:
        raise mixed_answers(question)
    return kinds.pop()


def classes_in(sums: pl.DataFrame) -> list[str]:
    """Returns the classes of the marks in rows of `sums` that have their names."""
    return sums.filter(share=Share.CLASS)["label_a"].unique().sort().to_list()


def name_terms(
    rows: pl.DataFrame, dictionary: Dictionary, respelled: Mapping[str, str] | None = None
) -> pl.DataFrame:
    """Replaces the dictionary numbers in rows of counts by text, and drops the question and rubric.

    `respelled` is the result of `respell_sets`. In a model's counts, NONE becomes null.
    """
    if rows.is_empty():  # as most count tables are, and naming takes a millisecond however few
        return _no_names(tuple(rows.schema.items())).clone()
    return _with_names(rows, dictionary, respelled)


@cache
def _no_names(columns: tuple[tuple[str, pl.DataType], ...]) -> pl.DataFrame:
    return _with_names(pl.DataFrame(schema=dict(columns)), Dictionary(), None)


def _with_names(
    rows: pl.DataFrame, dictionary: Dictionary, respelled: Mapping[str, str] | None
) -> pl.DataFrame:
    if "reference" in rows.columns:
        optional = (name for name in ("calls", "pattern", "reference") if name in rows.columns)
        rows = rows.with_columns(rows[name].set(rows[name] == NONE, None) for name in optional)
    if "rater_a" in rows.columns:
        rows = _order_pairs(rows, dictionary)
    named = rows.drop(SCOPE, strict=False).with_columns(
        dictionary.decode(rows[column]) for column in _NAMED if column in rows.columns
    )
    if respelled:
        labels = pl.selectors.by_name(_LABELS, require_all=False)
        named = named.with_columns(labels.replace(respelled))
    if "comparison" in rows.columns:
        comparisons = pl.Series("comparison", names(Comparison))
        named = named.with_columns(comparisons.gather(rows["comparison"]))
    if "slice" in rows.columns:
        slices = Groups.by([rows["slice"]])
        of_slices = dictionary.slices(rows["slice"][slices.members()]).sort("slice")
        named = named.hstack(of_slices.drop("slice")[slices.index]).drop("slice")
    return named


def _complete_current(name: str, rows: pl.DataFrame) -> pl.DataFrame:
    """Adds the `independent` counts to the `current` ones, which are stored as a difference."""
    if "comparison" not in rows.columns:
        return rows
    unchanged = rows.filter(comparison=Comparison.INDEPENDENT.value).with_columns(
        comparison=pl.lit(Comparison.CURRENT.value, pl.UInt8)
    )
    return add_up(name, [rows, unchanged])


def _order_pairs(pairs: pl.DataFrame, dictionary: Dictionary) -> pl.DataFrame:
    """Swaps the sides of each pair to put the names in order. The reference stays second."""
    a, b = pairs["rater_a"], pairs["rater_b"]
    swap = (dictionary.decode(a) > dictionary.decode(b)) & (b != REFERENCE)
    return swap_sides(pairs, swap, "rater", "label")


def swap_sides(pairs: pl.DataFrame, swap: pl.Series | pl.Expr, *stems: str) -> pl.DataFrame:
    """Exchanges the columns STEM_a and STEM_b, for each of `stems`, in the rows marked `swap`."""
    return pairs.with_columns(
        pl.when(swap).then(f"{what}_{other}").otherwise(f"{what}_{side}").alias(f"{what}_{side}")
        for what in stems
        for side, other in ("ab", "ba")
    )


def respell_sets(labels: pl.Series, dictionary: Dictionary) -> dict[str, str]:
    """Maps each set to a spelling in which every member is spelled alike across all sets."""
    terms = labels.unique().sort()
    if not dictionary.decode(terms).str.contains(MEMBER_SEPARATOR).any():
        return {}
    first: dict[str, str] = {}

    def respelled(member: str, keys: list[str]) -> str:
        # The set's key shows whether letter case counts in this member.
        return first.setdefault(fold(member, fold(member, keep_case=True) in keys), member)

    return {
        label: MEMBER_SEPARATOR.join(
            respelled(member, key.split(MEMBER_SEPARATOR))
            for member in label.split(MEMBER_SEPARATOR)
        )
        for _, key, label in (dictionary.rows[term] for term in terms)
    }


def _settle_scale(name: str, settings: Question, labels: list[str], has_sets: bool) -> Question:
    """Returns the question's settings with a scale filled in, or refuses too many classes."""
    scale = settings.scale or default_name(has_sets or any(map(is_set, labels)))
    if (limit := SCALES[scale].max_labels) and len(labels) > limit:
        raise ConfigError(too_many_classes(name, len(labels), limit))
    return settings.model_copy(update={"scale": scale})


def _check_slices(coverage: pl.DataFrame) -> None:
    """Raises ConfigError if a slice has more values than the limit."""
    if coverage.height <= limits.MAX_SLICE_VALUES:
        return
    sizes = coverage.filter(comparison="independent")["slice_name"].value_counts(sort=True)
    name, values = sizes.row(0)
    if values > limits.MAX_SLICE_VALUES:
        raise ConfigError(too_many_slice_values(name, values))

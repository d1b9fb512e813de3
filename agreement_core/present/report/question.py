"""Gathers what the report's templates show about one question and rubric version."""

from functools import cached_property

from agreement_core.model.coefficients.overall import chance_correction
from agreement_core.present.explain.explanation import facts
from agreement_core.present.findings import command, subject_name
from agreement_core.present.report.charts import Event, LineChart, Ruler, line_chart, points_of
from agreement_core.present.report.count_tables import HeatMap
from agreement_core.present.report.disputes import DisputeSummary
from agreement_core.present.report.room import Listing
from agreement_core.present.report.snapshot import Snapshot
from agreement_core.present.summary import QuestionSummary, Row, scope_of
from agreement_core.present.weakest import is_clearly_below
from agreement_core.reviews.review import LIVE

_OVERALL = "comparison = 'independent' AND slice_name = 'all'"
_COLOURS = 6  # the stylesheet has as many, and grey for the rest


class QuestionReport:
    """One question's section. Each property is a part that a template reads.

    What matters is chosen by `summary`; this adds the detail that only a page has room for.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        summary: QuestionSummary,
        anchor: str,
        most_rows: int,
        disputes: DisputeSummary,
        heat_map: HeatMap | None,
    ) -> None:
        self.snapshot, self.summary = snapshot, summary
        self.anchor, self.most_rows = anchor, most_rows
        self.about, self.scope, self.headline = summary.about, summary.scope, summary.headline
        self.disputes, self.heat_map = disputes, heat_map

    @property
    def parts(self) -> list[str]:
        """The main parts that the section has, for the index."""
        has_pairs = self.headline["status"] != "empty"
        parts = {
            "classes": has_pairs and self.classes.total,
            "slices": has_pairs and self.slices.total,
            "raters": has_pairs and self.raters.total,
            "judges": self.summary.judges,
            "coverage": True,
        }
        return [name for name, is_there in parts.items() if is_there]

    @property
    def live_reviews(self) -> list[Row]:
        rows = self.snapshot.summary.reviews
        return [row for row in rows if scope_of(row) == self.scope and row["state"] in LIVE]

    @property
    def n_without_a_label(self) -> dict[str, int]:
        return self.snapshot.summary.n_without_a_label(self.summary)

    @property
    def comparisons(self) -> Listing:
        has_two = len(self.summary.judges) > 1
        rows = self.snapshot.rows("judge_comparisons", self.scope) if has_two else []
        return Listing.of(rows, max(self.most_rows, 10))

    @cached_property
    def rater_columns(self) -> dict[str, tuple[str, str]]:
        """The headings of the raters' table, each with its column and its kind of number."""
        columns = {
            "Labels": ("n_labels", "count"),
            "Agrees with others": ("agreement_with_others", "share"),
            "Recent labels": ("n_recent", "count"),
            "Agrees recently": ("recent_agreement", "share"),
            "Kappa": ("kappa_with_others", "decimal"),
            "Alpha without": ("alpha_without", "decimal"),
            "Offset": ("mean_offset", "decimal"),
        }
        if self.summary.scale.has_marks:
            columns["F1 with others"] = columns.pop("Agrees with others")[0], "decimal"
        if self.summary.is_continuous:  # weighted, it is near 100% however far apart scores are
            del columns["Agrees with others"]
        return {
            title: column
            for title, column in columns.items()
            if any(row[column[0]] is not None for row in self.raters.rows)
        }

    @cached_property
    def ruler(self) -> Ruler:
        summary = self.summary
        rows = [
            self.headline,
            *summary.classes,
            *summary.slices,
            *summary.against_reference,
            *self.groups.rows,
        ]
        return Ruler(row["value"] for row in rows if row["value"] is not None)

    @cached_property
    def constant_rater(self) -> Row | None:
        """The commonest label and its share, the raw agreement of a rater who always gave it."""
        if self.summary.scale.has_sets:
            return None if self.heat_map is None else self.heat_map.commonest
        rows = self.snapshot.rows("metrics", self.scope, f"{_OVERALL} AND metric = 'prevalence'")
        shares = [
            {"label": r["class"], "share": r["value"]} for r in rows if r["value"] is not None
        ]
        return min(shares, key=lambda row: (-row["share"], row["label"]), default=None)

    @cached_property
    def classes(self) -> Listing:
        """The weak classes and then the commonest; on an ordered scale, all in their own order."""
        summary = self.summary
        rows = sorted(summary.classes, key=lambda row: (-(row["n_any"] or 0), row["class"]))
        listing = self._weak_first(rows, summary.weak_classes)
        if summary.scale.is_ordered and len(listing.rows) == listing.total:
            grade = {name: at for at, name in enumerate(self.about["classes"])}
            return listing._replace(rows=sorted(listing.rows, key=lambda row: grade[row["class"]]))
        return listing

    @cached_property
    def slices(self) -> Listing:
        """The weak slices and then the largest. Sorting by agreement would put noise on top."""
        known = {row["slice_name"] for row in self.summary.slices if row["slice_value"] != "(none)"}
        rows = [row for row in self.summary.slices if row["slice_name"] in known]
        rows.sort(key=lambda row: -row["n_cases"])
        return self._weak_first(rows, self.summary.weak_slices)

    @property
    def slices_by_name(self) -> dict[str, list[Row]]:
        groups: dict[str, list[Row]] = {}
        for row in self.slices.rows:
            groups.setdefault(row["slice_name"], []).append(row)
        return groups

    def _weak_first(self, rows: list[Row], weak: list[Row]) -> Listing:
        rank = {_place(row): at for at, row in enumerate(weak)}
        ranked = sorted(rows, key=lambda row: rank.get(_place(row), len(rank)))
        shown, lately = [], {_place(r): r for r in self.snapshot.recent("trend", self.scope)}
        for row in ranked[: self.most_rows]:
            recent = lately.get(_place(row))
            has_fallen = recent is not None and is_clearly_below(recent, row["value"])
            shown.append(
                row | {"is_weak": _place(row) in rank, "recent": recent, "has_fallen": has_fallen}
            )
        return Listing(shown, len(rows))

    @cached_property
    def marks(self) -> Listing:
        return Listing.of(self.summary.marks, self.most_rows + 1)

    @cached_property
    def trend(self) -> LineChart | None:
        """Late labels restate `trend`, so an earlier run's line is of the runs up to it."""
        if not self.snapshot.is_latest:
            return line_chart(points_of(self.snapshot.earlier_headlines[self.scope], "as_of"))
        events = [
            Event(row["first_day"], f"#{row['review_id']}")
            for row in self.snapshot.summary.reviews
            # A slice's fall may not show in this line, and would look like a false alarm on it.
            if scope_of(row) == self.scope and row["first_day"] and subject_name(row) == "all cases"
        ]
        return line_chart(points_of(self.summary.trend), events=events)

    @cached_property
    def search(self) -> Row | None:
        """The row of `situation_searches`, which says how the search for situations ended."""
        return next(iter(self.snapshot.rows("situation_searches", self.scope)), None)

    @cached_property
    def class_colours(self) -> list[str]:
        """The commonest classes, which have a colour in the raters' bars."""
        rows = sorted(self.summary.classes, key=lambda row: (-(row["n_any"] or 0), row["class"]))
        return [row["class"] for row in rows[:_COLOURS] if row["n_any"]]

    @cached_property
    def raters(self) -> Listing:
        """Each rater's row, with two `bars` of their and the others' classes, and their `lean`."""
        uses: dict[str, dict[str, Row]] = {}
        for row in self.snapshot.rows("rater_classes", self.scope):
            uses.setdefault(row["rater"], {})[row["class"]] = row
        reviews = {row["rater"]: row["review_id"] for row in self.live_reviews}
        ranked = sorted(self.summary.raters, key=lambda row: row["rater"] not in reviews)
        listing = Listing.of(ranked, self.most_rows)
        lately = {row["rater"]: row for row in self.snapshot.recent("rater_trend", self.scope)}
        rows = []
        for row in listing.rows:
            own = lately.get(row["rater"], {})
            recent = {
                "review_id": reviews.get(row["rater"]),
                "n_recent": own.get("n_labels"),
                "recent_agreement": own.get("agreement_with_others"),
            }
            rows.append(row | recent | self._use_of_classes(uses.get(row["rater"], {})))
        return listing._replace(rows=rows)

    @cached_property
    def groups(self) -> Listing:
        """The agreement within each group of raters, and then between each two."""
        rows = self.snapshot.rows("rater_groups", self.scope)
        rows.sort(
            key=lambda row: (row["group_a"] != row["group_b"], row["group_a"], row["group_b"])
        )
        return Listing.of(rows, max(self.most_rows, 10))

    def _use_of_classes(self, uses: dict[str, Row]) -> Row:
        def bar(side: str) -> list[float]:
            total = max(sum(row[side] for row in uses.values()), 1)  # sets' shares exceed 1
            return [uses[name][side] / total if name in uses else 0 for name in self.class_colours]

        leans = [row for row in uses.values() if row["share"] - row["others_share"] >= 0.02]
        lean = max(leans, key=lambda r: (r["share"] - r["others_share"], r["class"]), default=None)
        return {"bars": [bar("share"), bar("others_share")] if uses else [], "lean": lean}

    @cached_property
    def against_reference(self) -> Listing:
        """The models, and then the people from the lowest up."""
        blanks = {
            judge.name: score["n_missing"]
            for judge in self.summary.judges
            for score in judge.overall
            if score["against"] == "reference"
        }
        rows = [r | {"n_missing": blanks.get(r["rater_a"])} for r in self.summary.against_reference]
        rows.sort(key=lambda row: row["rater_a"] in self.about["raters"])
        return Listing.of(rows, self.most_rows)

    @cached_property
    def statement(self) -> dict[str, str]:
        """The facts that `agreement explain` gives about the headline, and its last step."""
        of_a_headline = """(metric, weights) IN (
            SELECT (metric, weights) FROM summary_history
            WHERE run_id = metrics.run_id AND question = metrics.question AND slice_name = 'all')"""
        rows = self.snapshot.rows(
            "metrics", self.scope, f"{_OVERALL} AND class IS NULL AND {of_a_headline}"
        )
        alike = (
            row for row in rows if all(row[k] == self.headline[k] for k in ("metric", "weights"))
        )
        number = max(alike, key=lambda row: row["n_cases"], default=None)
        if number is None:
            return {}
        told = facts(number, self.about, self.snapshot.summary.run, self.summary.coverage)
        if number["status"] == "ok" and number["expected"] is not None:
            told["Formula"] = " = ".join(filter(None, chance_correction(number)[1:]))
        return told

    @property
    def second_label_command(self) -> str:
        options = [*self.summary.options, "--limit", self.summary.more_cases_needed]
        return command("queue", "--for", "second-label", "--random", *options)

    @property
    def explain_command(self) -> str:
        name, rubric = self.scope
        options = ["--run", self.snapshot.run_id, "--question", name]
        return command("explain", *options, *["--rubric", rubric] * bool(rubric))


def _place(row: Row) -> tuple[str, str, str | None]:
    return row["slice_name"], row["slice_value"], row["class"]

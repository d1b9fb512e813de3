"""Random deliveries and config changes: each night must equal a recomputation from nothing."""

import contextlib
import datetime as dt
import json
import random
import shutil

import polars as pl
import pytest

from agreement_core import open_results
from agreement_core.model.scales import SCALES
from tests.campaign import Campaign
from tests.plain_model import Expected, File, Row

FIRST_NIGHT = dt.date(2026, 3, 1)


class World:
    """Changes a project's folder, and a plain model of its store along with it."""

    def __init__(self, campaign, seed):
        self.campaign, self.random = campaign, random.Random(seed)
        self.is_timed = seed % 2 == 0
        self.raters = [f"r{n}" for n in range([2, 4, 7][seed % 3])]
        self.files, self.on_disk, self.excluded = {}, {}, set()
        self.models, self.abstain, self.by_locale = [], [], False
        self.spammers = {}  # the day from which each is excluded
        self.night, self.serial, self.arguments = 0, 0, []

    def rows(self, cases):
        rows = []
        for case in (self.random.randrange(40) for _ in range(cases)):
            for rater in self.random.sample(self.raters, self.random.choice([1, 2, 2])):
                label = self.random.choice(["abc"[case % 3]] * 5 + ["a", "b", "d", ""])
                day = FIRST_NIGHT + dt.timedelta(days=self.random.randint(-20, self.night * 3 + 2))
                # Some raters differ from the rest, and always alike: no value is ever replaced.
                locale = "fr" if (case + int(rater[1])) % 13 == 0 else ["en", "de"][case % 2]
                rows.append(Row(f"c{case}", rater, label, str(day) * self.is_timed, locale))
        return rows

    def name(self):
        self.serial += 1
        return f"export-{self.serial}.csv"

    def some_file(self):
        return self.random.choice(sorted(set(self.on_disk) - self.excluded))

    def put(self, name, rows):
        self.on_disk[name] = rows
        self.campaign.write(name, pl.DataFrame(rows, Row._fields, orient="row"))

    def new_file(self):
        self.put(self.name(), self.rows(12))

    def grow(self):
        self.put(name := self.some_file(), self.on_disk[name] + self.rows(4))

    def edit(self):
        name = self.some_file()
        edited = [
            row._replace(label=self.random.choice("abc")) if self.random.random() < 0.3 else row
            for row in self.on_disk[name]
        ]
        self.put(name, edited)

    def roll(self):
        self.put(name := self.some_file(), self.on_disk[name][5:] + self.rows(4))

    def export_again(self):
        self.put(self.name(), self.on_disk[self.some_file()] + self.rows(2))

    def correct(self):
        self.put(name := self.some_file(), self.on_disk[name][3:] + self.rows(2))
        self.arguments += ["--replace", name]

    def rename(self):
        old, new = self.some_file(), self.name()
        (self.campaign.folder / old).rename(self.campaign.folder / new)
        self.on_disk[new], self.files[new] = self.on_disk.pop(old), self.files.pop(old)

    def archive(self):
        (self.campaign.folder / (name := self.some_file())).unlink()
        del self.on_disk[name]
        self.new_file()

    def exclude(self):
        self.excluded ^= {self.random.choice(sorted(self.files))}
        self.new_file()

    def change_config(self):
        self.by_locale = self.random.random() < 0.7
        self.models = self.random.sample(self.raters, self.random.randrange(2))
        self.abstain = self.random.choice([[], ["d"]])
        since = FIRST_NIGHT - dt.timedelta(days=self.random.randrange(10))
        self.spammers = {self.random.choice(self.raters): str(since)} if self.is_timed else {}

    def run_night(self, twin):
        self.night += 1
        roster = "".join(
            f'[raters.{name}]\ngroup = "g{place % 2}"\n'
            + (f"exclude = {{ from = {self.spammers[name]} }}\n" if name in self.spammers else "")
            for place, name in enumerate(self.raters)
        )
        self.campaign.configure(
            top=f"slices = {['locale'] * self.by_locale}",
            source=f"exclude = {sorted(self.excluded)}",
            rest=f"{roster}[roles]\nmodel = {self.models}\n"
            f"[questions.label]\nabstain = {self.abstain}",
        )
        self.as_of = str(FIRST_NIGHT + dt.timedelta(days=self.night * 3))
        run_beside_a_full_run(self.campaign, twin, self.night, *self.arguments)
        for name in set(self.on_disk) - self.excluded:
            self.files.setdefault(name, File()).deliver(self.on_disk[name], self.night)
        for name in self.arguments[1:]:
            self.files[name].replace()
        self.arguments = []

    def expected(self):
        counted = [s for name in set(self.files) - self.excluded for s in self.files[name].counted]
        visible = [(row, run) for row, run in counted if row.labelled_at <= self.as_of]
        return Expected(visible, self.models, self.abstain, self.spammers)


def published(campaign):
    """Every published table, less the clock times."""
    found = {}
    with open_results(campaign.store) as results:
        for name in set(results.tables) - {"store_info"}:
            rows = results.sql(f"FROM {name}").drop("finished_at", "changed_at", strict=False)
            found[name] = sorted(map(repr, rows.rows()))
    return found


def run_beside_a_full_run(campaign, twin, night, *arguments):
    """Runs a night, and the same night with --full on a copy. No table may differ."""
    shutil.rmtree(twin.folder, ignore_errors=True)
    shutil.copytree(campaign.folder, twin.folder)
    arguments = ["--as-of", FIRST_NIGHT + dt.timedelta(days=night * 3), *arguments]
    code = campaign.cli("run", "--no-prefect", *arguments).code
    with contextlib.chdir(twin.folder):
        twin.run("--full", *arguments, code=code)
    assert code < 2
    ours, theirs = published(campaign), published(twin)
    for table, rows in ours.items():
        assert rows == theirs[table], table


def assert_equals_the_plain_model(world):
    campaign, expected = world.campaign, world.expected()
    for end, comparison in enumerate(["independent", "current"]):
        rows = campaign.sql(f"""
            SELECT slice_value, value, c.n_cases, n_compared, n_labels
            FROM latest_coverage AS c
            JOIN latest_metrics USING (comparison, slice_name, slice_value)
            WHERE comparison = '{comparison}' AND metric = 'krippendorff_alpha' AND class IS NULL
        """)
        wanted = expected.slices(end, world.by_locale)
        if comparison == "current" and not rows:
            assert wanted == expected.slices(0, world.by_locale)
            continue
        assert {value: pytest.approx(tuple(rest), abs=1e-9) for value, *rest in rows} == wanted
    labels = campaign.sql("SELECT case_id, label, basis FROM case_labels")
    assert {case: (label, basis) for case, label, basis in labels} == expected.case_labels()
    assert len(labels) == len(expected.case_labels())
    for end, rows in enumerate(["status = 'counted' AND role = 'independent'", "is_vote"]):
        given = campaign.sql(f"SELECT case_id, rater, label FROM labels WHERE {rows}")
        assert sorted(given) == expected.labels(end)
    assert_statuses_add_up(campaign)


def assert_statuses_add_up(campaign):
    """`labels` must tell the same story as `coverage`, `case_labels` and `rater_trend`."""
    statuses = ["counted", "revised", "conflict", "missing", "abstained", "outranked", "excluded"]
    from_labels = ", ".join(f"count(*) FILTER (status = '{name}')" for name in statuses)
    from_coverage = ", ".join(f"sum(n_{name})::BIGINT" for name in ["labels", *statuses[1:]])
    assert campaign.sql(f"SELECT {from_labels} FROM labels WHERE role = 'independent'") == (
        campaign.sql(f"""SELECT {from_coverage} FROM latest_coverage
            WHERE comparison = 'independent' AND slice_name = 'all'""")
    )
    assert not campaign.sql("""
        SELECT case_id FROM case_labels AS c
        LEFT JOIN labels AS l USING (question, case_id, case_version, rubric_version)
        GROUP BY question, case_id, c.n_labels HAVING count(*) FILTER (is_vote) <> c.n_labels
    """)
    assert campaign.sql("""
        SELECT question, rubric_version, rater, date_trunc('week', labelled_on)::DATE, count(*)
        FROM labels WHERE role = 'independent' AND status = 'counted' GROUP BY ALL ORDER BY ALL
    """) == campaign.sql(
        "SELECT question, rubric_version, rater, period_start, n_labels FROM rater_trend "
        "ORDER BY ALL"
    )


EVERY_CHANGE = [pytest.param(seed, None, marks=pytest.mark.thorough) for seed in range(6)]


@pytest.mark.parametrize(("seed", "nights"), [(7, 3), *EVERY_CHANGE])
def test_every_night_equals_a_full_run_and_a_plain_recomputation(campaign, tmp_path, seed, nights):
    world = World(campaign, seed)
    changes = [
        *(world.new_file, world.grow, world.edit, world.roll, world.export_again, world.correct),
        *(world.rename, world.archive, world.exclude, world.change_config, world.change_config),
    ]
    world.random.shuffle(changes)
    twin = Campaign(tmp_path / "twin")
    for change in [world.new_file, *changes][:nights]:
        change()
        world.run_night(twin)
        assert_equals_the_plain_model(world)

    assert campaign.cli("verify").code == 0


ANSWERS = {
    "nominal": lambda level: "abcde"[level],
    "ordinal": lambda level: level + 1,
    "interval": lambda level: level * 1.5 - 2,
    "ratio": lambda level: level**2,
    "multilabel": lambda level: "|".join("pqr"[bit] for bit in range(3) if (level + 1) >> bit & 1),
    "spans": lambda level: json.dumps(
        [
            {"start": 9 * at, "end": 9 * at + 3 + level % 2, "label": "pq"[at]}
            for at in range(level % 3)
        ]
    ),
    "boxes": lambda level: json.dumps(
        [{"x": 2 * level, "y": 0, "width": 10, "height": 10, "label": "pq"[level % 2]}]
    ),
}
ROLES = ["independent"] * 12 + ["discussed", "tiebreak", "reference"]


def mixed_rows(rng, night, questions, spread):
    """Some new cases and some old, under two rubric versions, with a model beside the people."""
    for case in rng.sample(range(25 * night), 20):
        day = FIRST_NIGHT + dt.timedelta(days=rng.randint(-15, 3 * night + 1))
        about = {"case_id": f"c{case}", "locale": ["en", "de"][case % 2], "turns": case % 7}
        about |= {"sample_weight": 1 + case % 3, "case_version": rng.choice("1111112")}
        for question in questions:
            rubric = "v2" if night > 2 and rng.random() < 0.5 else "v1"
            for rater in [*rng.sample(range(min(night + 1, 7)), 2), "judge"]:
                level = case % 5 if rng.random() < 0.8 else rng.randrange(5)
                label = ANSWERS[question](level)
                yield about | {
                    "question": question,
                    "rubric_version": rubric,
                    "rater": f"r{rater}",
                    "vendor": None if rater == "judge" else f"v{(rater + case // 50) % 3}",
                    "role": "model" if rater == "judge" else rng.choice(ROLES),
                    "label": str(label + spread * rng.random() if question in SCORES else label),
                    "labelled_at": str(day),
                }


SCORES = ("interval", "ratio")


@pytest.mark.thorough
@pytest.mark.parametrize(("seed", "nights"), [(0, 3), *((seed, 7) for seed in range(1, 5))])
def test_every_night_equals_a_full_run_on_every_scale(campaign, tmp_path, seed, nights):
    assert ANSWERS.keys() >= SCALES.keys()
    rng, twin = random.Random(seed), Campaign(tmp_path / "twin")
    scales = "".join(f'[questions.{name}]\nscale = "{name}"\n' for name in ANSWERS)
    rest = f'[derive]\nlong = "turns > 3"\n{scales}[reviews]\nfloors = [{{ at_least = 0.8 }}]'
    rest += '\n[raters.r1]\nexclude = { until = 2026-02-24 }\n[roles]\ngold = ["r3"]'
    campaign.configure('slices = ["locale", "long"]\nrater_group = "vendor"', rest=rest)
    for night in range(1, nights + 1):
        questions = list(ANSWERS) if night == 1 else rng.sample(list(ANSWERS), 2)
        name = f"{rng.randrange(night)}.csv"
        campaign.write(name, list(mixed_rows(rng, night, questions, spread=seed % 2)))
        run_beside_a_full_run(campaign, twin, night, *["--replace", name] * (night == 5))
        assert_statuses_add_up(campaign)
    assert campaign.sql("FROM rater_groups WHERE group_a <> group_b AND status = 'ok'")
    assert campaign.cli("verify").code == 0


@pytest.mark.parametrize("scale", SCORES)
@pytest.mark.thorough
def test_the_trend_follows_scores_that_become_too_many_for_classes(campaign, tmp_path, scale):
    rng = random.Random(0)
    campaign.configure(rest=f'[questions.label]\nscale = "{scale}"')
    for night, n_cases in enumerate([5, 1100, 30], 1):
        day = str(FIRST_NIGHT - dt.timedelta(days=40 - 10 * night))
        rows = [
            {
                "case_id": f"{night}-{n}",
                "rater": rater,
                "label": (n + rng.random()) * night**4,
                "labelled_at": day,
            }
            for n in range(n_cases)
            for rater in ("ann", "bo")
        ]
        campaign.write(f"{night}.csv", rows)
        run_beside_a_full_run(campaign, Campaign(tmp_path / "twin"), night)

"""`forget` erases what it finds, bars the rest, and changes nothing else."""

import json
import shutil

import duckdb
import pytest
import xlsxwriter

from tests.end_to_end.conftest import DAYS, numbers
from tests.end_to_end.test_survival import die_after


def traces(campaign, text):
    """The files of the store that hold `text`, compressed or not."""
    found = [
        p.name for p in campaign.store.rglob("*") if p.is_file() and text.encode() in p.read_bytes()
    ]
    tables = [f"'{path}'" for path in campaign.store.rglob("*.parquet")]
    with duckdb.connect() as db:
        for number, path in enumerate(campaign.store.glob("*.duckdb")):
            db.execute(f"ATTACH '{path}' AS db{number} (READ_ONLY)")
        names = "SELECT concat_ws('.', database_name, schema_name, table_name) FROM duckdb_tables()"
        tables += [name for (name,) in db.sql(names).fetchall()]
        return found + [name for name in tables if text in str(db.sql(f"FROM {name}").fetchall())]


def test_a_forgotten_case_leaves_no_trace_and_does_not_come_back(three_days):
    three_days.configure(rest='[publish]\nparquet = "agreement-store/out"').run()
    published = numbers(three_days, 1)
    assert traces(three_days, "private-words-1-0")
    assert three_days.cli("forget", "--case", "case-1-0").code == 0
    assert traces(three_days, "private-words-1-0") == traces(three_days, "case-1-0") == []
    assert numbers(three_days, 1) == published

    path = three_days.folder / "day-1.csv"
    path.write_text(path.read_text() + "new,ann,A,,\n")
    three_days.run()
    assert three_days.coverage() == {"n_cases": 18, "n_compared": 17, "n_labels": 35}
    assert traces(three_days, "case-1-0") == []
    assert three_days.cli("verify").code == 0


@pytest.mark.thorough
def test_a_forgotten_file_stays_out_though_it_is_still_there(three_days):
    three_days.run()
    assert three_days.cli("forget", "--file", "day-1.csv").code == 0
    assert traces(three_days, "private-words-1-") == traces(three_days, "case-1-") == []
    assert "forgotten" in three_days.run().out
    assert three_days.coverage()["n_cases"] == 12
    assert three_days.cli("verify").code == 0


@pytest.mark.thorough
def test_what_the_store_lacks_is_named_and_barred_in_advance(three_days):
    three_days.run()
    assert three_days.cli("forget").code == 2
    outcome = three_days.cli(
        "forget", "--case", "case-0-0", "--case", "case-9", "--file", "day-9.csv"
    )
    assert outcome.code == 0 and "0 files and 1 case" in outcome.out
    assert "'case-9'" in outcome.err and "'day-9.csv'" in outcome.err
    three_days.write("day-8.csv", [("case-8", "ann", "A"), ("case-9", "ann", "A")])
    three_days.write("day-9.csv", [("case-10", "ann", "A")])
    three_days.run()
    assert case_ids(three_days) & {"case-0-0", "case-8", "case-9", "case-10"} == {"case-8"}


@pytest.mark.thorough
def test_a_forgotten_file_stays_out_when_saved_again_until_it_is_named(three_days):
    three_days.run()
    three_days.cli("forget", "--file", "day-1.csv")
    path = three_days.folder / "day-1.csv"
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    for arguments, cases in [([], 12), ([path], 18), ([], 18)]:
        three_days.run(*arguments)
        assert three_days.coverage()["n_cases"] == cases


@pytest.mark.thorough
def test_forgetting_reaches_a_case_file_that_left_the_config(three_days):
    three_days.write("cases.tsv", "case_id\tname\ncase-1-0\tsomebody-private\n")
    three_days.configure(rest='[[cases]]\npath = "cases.tsv"').run()
    three_days.configure().run()
    three_days.cli("forget", "--case", "case-1-0")
    assert traces(three_days, "somebody-private") == []


def case_ids(campaign):
    return {case for (case,) in campaign.sql("SELECT case_id FROM case_labels")}


PAIRS = [("gone-1", "kept-1"), ("kept-2", "gone-1"), ("kept-1", "kept-2")]
SHARED_ROWS = {
    "columns": (
        "SELECT rater, unnest([id_1, id_2]) AS case_id, unnest([a_1, a_2]) AS label FROM file",
        lambda x, y: {
            "id_1": x,
            "a_1": f"of {x}",
            "note_1": f"about {x[::-1]}",
            "id_2": y,
            "a_2": f"of {y}",
            "note_2": f"about {y[::-1]}",
        },
    ),
    "objects": (
        "SELECT rater, i ->> 'id' AS case_id, i ->> 'a' AS label "
        "FROM (SELECT rater, unnest(items::JSON[]) AS i FROM file)",
        lambda *ids: {
            "items": json.dumps([{"id": x, "a": f"of {x}", "n": f"about {x[::-1]}"} for x in ids])
        },
    ),
    "lists": (
        "SELECT rater, unnest(split(ids, ';')) AS case_id, unnest(split(a, ';')) AS label "
        "FROM file",
        lambda x, y: {"ids": f"{x};{y}", "a": f"of {x};of {y}"},
    ),
}


@pytest.mark.parametrize("shape", SHARED_ROWS)
@pytest.mark.thorough
def test_in_a_row_of_several_cases_only_that_cases_cells_go(campaign, shape):
    query, cells = SHARED_ROWS[shape]
    rows = [{"rater": f"r{n}", **cells(*pair)} for n, pair in enumerate(PAIRS)]
    campaign.configure(source=f'query = "{query}"').write("a.csv", rows)
    campaign.run()
    assert campaign.cli("forget", "--case", "gone-1").code == 0
    assert traces(campaign, "gone-1") == traces(campaign, "1-enog") == []
    assert shape == "lists" or traces(campaign, "about 1-tpek")

    campaign.write("a.csv", [*rows, {"rater": "r9", **cells("gone-1", "kept-3")}])
    campaign.run()
    assert traces(campaign, "gone-1") == traces(campaign, "1-enog") == []
    assert campaign.sql("SELECT case_id, label, n_labels FROM case_labels ORDER BY 1") == [
        ("kept-1", "of kept-1", 2),
        ("kept-2", "of kept-2", 2),
        ("kept-3", "of kept-3", 1),
    ]
    assert campaign.coverage().keys() == {"n_cases", "n_compared", "n_labels"}
    assert campaign.sql("FROM rejected_rows") == []


def test_the_same_row_number_on_another_sheet_stays(campaign):
    with xlsxwriter.Workbook(campaign.folder / "book.xlsx") as book:
        for name in "ab":
            sheet = book.add_worksheet(name)
            sheet.write_row(0, 0, ["case_id", "rater", "label"])
            sheet.write_row(1, 0, [f"{name}-1", "ann", "A"])
    campaign.configure(path="*.xlsx", source='sheet = "*"').run()
    campaign.cli("forget", "--case", "a-1")
    assert case_ids(campaign) == {"b-1"}


@pytest.mark.thorough
def test_names_that_only_the_case_had_leave_history_and_the_numbers_stay(campaign):
    rows = [
        {"case_id": f"T-{n}", "rater": who, "label": "AB"[n % 2], "firm": "common", "v": "1"}
        for n in range(9)
        for who in ("ann", "bo")
    ]
    own = {"case_id": "T-77", "firm": "Quokka Ltd", "v": "rev-wombat"}
    rows += [
        own | {"rater": "ann", "label": "lives at Elm St"},
        own | {"rater": "bo", "label": "A"},
    ]
    floors = '[reviews]\nfloors = [{ at_least = 1 }]\n[publish]\nparquet = "agreement-store/out"'
    campaign.configure('slices = ["firm"]', 'columns = { case_version = "v" }', rest=floors)
    campaign.write("a.csv", rows)
    campaign.run()
    campaign.cli("reviews", "ack", 1, "--note", "see T-77, and T-7")
    values = "SELECT value, n_cases FROM metrics WHERE run_id = 1 ORDER BY ALL"
    before = campaign.sql(values)
    assert traces(campaign, "Quokka") and traces(campaign, "Elm St")

    assert campaign.cli("forget", "--case", "T-77").code == 0
    for word in ("T-77", "Quokka", "quokka", "Elm St", "elm st", "wombat"):
        assert traces(campaign, word) == [], word
    assert campaign.sql(values) == before
    assert ("see (forgotten), and T-7",) in campaign.sql("SELECT note FROM review_events")
    assert {"A", "B"} < {name for (name,) in campaign.sql("SELECT class FROM summary")}
    assert campaign.cli("explain").code == campaign.cli("report").code == 0
    campaign.run()
    assert campaign.cli("verify").code == 0


@pytest.mark.thorough
def test_a_file_leaves_no_name_that_it_has_had_now_or_later(campaign):
    campaign.configure(source='set = { rater = "{stem}" }')
    for name in ("ann", "janedoe"):
        campaign.write(f"{name}.csv", f"case_id,label\n1,A\n2,{name[0]}\n3,A\n")
    campaign.run()
    path = campaign.write("janedoe.csv", "case_id,label\n1,A\n")
    assert "janedoe.csv changed" in campaign.run().out
    path.rename(path.with_name("secretname.csv"))
    campaign.run()
    campaign.cli("forget", "--file", "secretname.csv")
    campaign.run()
    assert traces(campaign, "janedoe") == traces(campaign, "secretname") == []
    assert campaign.coverage()["n_labels"] == 3


@pytest.mark.thorough
def test_a_refused_file_does_not_quote_a_forgotten_case(campaign):
    campaign.write("a.csv", [("1", "ann", "A"), ("1", "bo", "A")])
    campaign.write("headless.csv", "CUST-1,ann,A,my card was stolen\nCUST-2,bo,A,hello\n")
    assert "stolen" in campaign.run(code=1).out
    campaign.cli("forget", "--case", "CUST-1")
    assert traces(campaign, "stolen") == traces(campaign, "CUST-1") == []
    campaign.run(code=1)
    assert traces(campaign, "stolen") == traces(campaign, "CUST-1") == []


def test_a_row_that_a_query_drops_is_erased_too(campaign):
    campaign.configure(source="query = \"FROM file WHERE rater <> 'cy'\"")
    campaign.write("a.csv", [("T-1", "ann", "A"), ("T-2", "cy", "private")])
    campaign.run()
    assert "1 case" in campaign.cli("forget", "--case", "T-2").out
    assert traces(campaign, "private") == []


@pytest.mark.parametrize("forgotten_first", [True, False])
@pytest.mark.thorough
def test_a_case_stays_out_when_ids_are_built_in_another_way(campaign, forgotten_first):
    rows = [(case, rater, "A") for case in ("1", "T-7", "T-8") for rater in ("ann", "bo")]
    campaign.write("1.csv", rows)
    campaign.run()
    if forgotten_first:
        campaign.cli("forget", "--case", "T-7", "--case", "1")
    campaign.configure(source='columns = { case_id = ["w", "case_id"] }\nset = { w = "{stem}" }')
    if not forgotten_first:
        campaign.run()
        campaign.cli("forget", "--case", "1|T-7", "--case", "1")
    campaign.write("1.csv", [*rows, ("T-9", "ann", "A")])
    campaign.run()
    assert case_ids(campaign) == {"1|T-8", "1|T-9"}
    assert traces(campaign, "T-7") == []


@pytest.mark.thorough
def test_labels_that_no_run_has_scored_wait_for_the_next(three_days):
    three_days.run()
    late = [("late", "ann", "A"), ("case-0-1", "cy", "A")]
    three_days.write("late.csv", late)
    three_days.run("--as-of", DAYS[0])
    before = set(three_days.sql("FROM case_labels"))
    three_days.cli("forget", "--case", "case-0-0")
    assert set(three_days.sql("FROM case_labels")) == {r for r in before if r[1] != "case-0-0"}
    assert ("late.csv",) not in three_days.sql("SELECT path FROM files")
    three_days.run()
    assert "late" in case_ids(three_days) and three_days.cli("verify").code == 0


@pytest.mark.thorough
def test_forgetting_after_a_restore_removes_the_snapshots(three_days, tmp_path):
    three_days.configure(rest='[publish]\nparquet = "out"').run()
    shutil.copytree(three_days.store, tmp_path / "backup")
    three_days.cli("forget", "--case", "case-0-0")
    shutil.rmtree(three_days.store)
    shutil.copytree(tmp_path / "backup", three_days.store)
    assert three_days.cli("forget", "--case", "case-0-1").code == 0
    assert len(list((three_days.folder / "out" / "snapshots").iterdir())) == 1


@pytest.mark.thorough
def test_the_next_run_finishes_a_forget_that_was_killed(three_days):
    three_days.run()
    die_after("store.folder:_rewrite", "forget", "--case", "case-1-0", before=True)
    three_days.run()
    assert traces(three_days, "private-words-1-0") == traces(three_days, "case-1-0") == []


@pytest.mark.thorough
def test_a_file_is_found_by_an_old_name_and_a_moved_target_is_erased_too(three_days):
    three_days.configure(rest='[publish]\nparquet = "agreement-store/out"').run()
    (three_days.folder / "day-1.csv").rename("later.csv")
    three_days.run()
    (three_days.store / "out").rename(three_days.store / "moved")
    three_days.configure(rest='[publish]\nparquet = "agreement-store/moved"')
    assert "Name each" in three_days.cli("forget", "--file", "*.csv").err
    assert "Forgot 1 file" in three_days.cli("forget", "--file", "day-1.csv").out
    assert traces(three_days, "case-1-") == [] and not (three_days.store / "out").exists()


def test_forgetting_every_label_closes_the_gate(campaign):
    campaign.configure(path="a.csv").write("a.csv", [("1", "ann", "A"), ("1", "bo", "A")])
    campaign.run()
    assert "The config names a.csv" in campaign.cli("forget", "--file", "a.csv").err
    assert "no case is left" in campaign.cli("gate").out

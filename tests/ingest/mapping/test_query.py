import duckdb
import pytest

from agreement_core.ingest.mapping import query as query_module
from agreement_core.support import sandbox
from tests.ingest.readers.samples import LABEL_STUDIO
from tests.ingest.readers.support import mapped, refusal, rows

TABLE = "case_id,rater,label\n1,ann,A\n,bo,B\n"


def test_an_output_row_keeps_its_records_number():
    result = mapped(TABLE, query="SELECT * REPLACE (lower(label) AS label) FROM file; -- tidy")
    assert rows(result) == [("1", "ann", "a")]
    assert result.rejected["row_number"].to_list() == [3]


def test_a_tools_abstentions_pass_through_a_query():
    query = "FROM file WHERE rater = '3' AND question = 'tone'"
    assert rows(mapped(LABEL_STUDIO, "a.json", query=query)) == [("1", "3", "(abstained)")]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT row_number() OVER () AS case_id, rater, label FROM file",
        "SELECT case_id, rater, list(label) AS label FROM file GROUP BY ALL",
        "WITH a AS (FROM file) SELECT max(label) FROM (FROM a)",
        "SELECT a.* FROM file a JOIN file b USING (case_id)",
        "FROM file WHERE label IN (SELECT label FROM file)",
        "FROM file LIMIT 1",
        "FROM file USING SAMPLE 50%",
        "SELECT DISTINCT ON (case_id) * FROM file",
        "FROM file EXCEPT FROM file",
    ],
)
def test_a_query_cannot_look_across_records(query):
    assert "looks across records" in refusal(TABLE, query=query)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("SELEC 1", "syntax error"),
        ("SELECT lable FROM file", '"label"'),
        ("SELECT label::INT FROM file", "Conversion"),
        ("DROP VIEW file", "one SELECT"),
        ("FROM file; FROM file", "one SELECT"),
        ("SELECT 1", "FROM file"),
        ("SELECT *, lower(label) AS label FROM file", "'label' 2 times"),
    ],
)
def test_a_query_that_fails_names_the_cause(query, cause):
    assert cause in refusal(TABLE, query=query)


def test_a_query_that_never_ends_is_stopped(monkeypatch):
    monkeypatch.setattr(query_module, "MAX_QUERY_SECONDS", 0.2)
    endless = "SELECT *, (SELECT sum(hash(range)) FROM range(1e15::BIGINT)) FROM file"
    assert "past the limit" in refusal(TABLE, query=endless)


@pytest.mark.parametrize(
    "sql",
    [
        "FROM read_csv('{folder}/other.csv')",
        "COPY (SELECT 1) TO '{folder}/out.csv'",
        "ATTACH '{folder}/new.duckdb'",
        "SET enable_external_access = true",
    ],
)
def test_the_sandbox_reaches_no_file(sql, tmp_path):
    (tmp_path / "other.csv").write_text(TABLE)
    with sandbox.connect() as connection, pytest.raises(duckdb.Error, match=r"disabled|locked"):
        connection.execute(sql.format(folder=tmp_path))
    assert [path.name for path in tmp_path.iterdir()] == ["other.csv"]

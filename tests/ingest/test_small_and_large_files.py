"""Small files are mapped together, and large ones in parts. Neither may show in any result."""

import gzip
import io
import json
import random
import zipfile
from pathlib import PurePosixPath

import polars as pl
import pytest

from agreement_core.config import Config, Source
from agreement_core.errors import IndivisibleError, RefusedFileError
from agreement_core.ingest import large_files, readers
from agreement_core.ingest.mapper import Mapper, footless, map_together
from agreement_core.ingest.mapping import as_delivered
from agreement_core.ingest.readers import delimited, parts
from agreement_core.ingest.readers.files import refuse_binary
from agreement_core.model.records import FAULT
from tests.campaign import Campaign

ODD_LABELS = ["", "NA", "refnud", "[]", '["refund", "billing"]', "1,234"]
ODD_TIMES = ["", "soon", "2099-01-01"]


def made_up(seed, n_cases, odd=0.0, first=0):
    rng = random.Random(seed)
    return [
        {
            "case_id": "" if rng.random() < odd else f"T-{case}",
            "rater": rater,
            "label": rng.choice(ODD_LABELS if rng.random() < odd else ["refund", "billing"]),
            "second": rng.choice("xy"),
            "labelled_at": rng.choice(ODD_TIMES) if rng.random() < odd else "2026-03-02",
            "note": f'said "no",\non {case}' if case % 7 == 0 else f"n{case}",
        }
        for case in range(first, first + n_cases)
        for rater in ("ann", "bo")
    ]


def as_csv(rows):
    return pl.DataFrame(rows).write_csv().encode()


def as_json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def contents(mapped):
    return {k: v.rows() if isinstance(v, pl.DataFrame) else v for k, v in vars(mapped).items()}


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"questions": ["label", "second"]},
        {"raters": ["label", "second"]},
        {"set": {"rater": "{stem}", "team": "{folder}"}},
        {"query": "SELECT * FROM file WHERE second = 'x'"},
    ],
    ids=["long", "questions", "raters", "names", "query"],
)
def test_files_that_are_mapped_together_give_what_each_gives_alone(keys):
    source, config = Source(path="*", **keys), Config()
    files = []
    for n in range(16):
        mapper = Mapper(config, [source], PurePosixPath(f"/team{n % 3}/{n}.csv"))
        data = as_csv(made_up(n, 30, odd=n % 4 * 0.02)) + b"Checked By,,Eve,x,,\n" * (n % 5 == 0)
        files.append((mapper, readers.read(data, "a.csv", source)))
    delivered = [(m, as_delivered(records, source, config, m.path)) for m, records in files]
    has_footer = [FAULT in records.frame for _, records in delivered]
    assert [not lacks for lacks in footless(files)] == has_footer
    together = map_together(delivered)
    assert sum(map(bool, together)) >= 4
    for (mapper, records), mapped in zip(delivered, together, strict=True):
        (alone,) = mapper(records)
        if mapped is None:
            assert alone.refusal or alone.notes
        else:
            assert contents(mapped[0]) == contents(alone)


@pytest.mark.thorough
def test_forgetting_a_case_leaves_none_of_it_in_a_file_that_batches_share(campaign):
    for n in range(3):
        campaign.write(f"{n}.csv", made_up(n, 5, first=100 * n))
    campaign.run()
    records = campaign.store / "records"
    assert len(list(records.iterdir())) == 1
    assert campaign.cli("forget", "--case", "T-101", "--file", campaign.folder / "2.csv").code == 0
    left = {case for file in records.iterdir() for case in pl.read_parquet(file)["case_id"]}
    assert left - {None} == {f"T-{n}" for n in (*range(5), 100, 102, 103, 104)}
    campaign.run("--full")
    assert campaign.coverage()["n_cases"] == 9


ROWS = made_up(0, 400, odd=0.01)
TABLE = as_csv(ROWS)
FILES = {
    "plain.csv": TABLE,
    "titled.csv": b"Labels of March\n\n"
    + TABLE.replace(b"\nT-20", b"\n\n\nT-20")
    + b"Total,,3,,,\n",
    "windows.csv": b"\xef\xbb\xbf" + TABLE.replace(b"\n", b"\r\n").rstrip(),
    "ragged.csv": TABLE.replace(b"n300\n", b"n300,more\n") + TABLE,
    "transcript.csv": TABLE.replace(b",n200\n", b',"' + b"a line\n" * 3_000 + b'"\n'),
    "packed.csv.gz": gzip.compress(TABLE),
    "lines.jsonl": as_json_lines(ROWS).replace(b'n33"}\n', b'n33"}\n\n'),
}


@pytest.mark.parametrize("name", FILES)
def test_the_parts_of_a_file_are_its_records(name, monkeypatch):
    monkeypatch.setattr(parts, "PART_BYTES", 3_000)
    source = Source(path="*")
    found = [part.records.frame for part in parts.read_parts(io.BytesIO(FILES[name]), name, source)]
    assert len(found) > 5
    assert pl.concat(found, how="diagonal").equals(readers.read(FILES[name], name, source).frame)


@pytest.mark.parametrize(
    "data",
    [json.dumps(ROWS, indent=1).encode(), TABLE.replace(b"n300\n", b'"n300\n')],
    ids=["a list", "an open quote"],
)
def test_a_file_that_cannot_be_cut_is_left_to_be_read_whole(data, monkeypatch):
    monkeypatch.setattr(parts, "PART_BYTES", 3_000)
    with pytest.raises(IndivisibleError):
        list(parts.read_parts(io.BytesIO(data), "a.txt", Source(path="*")))


def test_a_stray_file_is_refused_by_its_first_bytes_as_it_would_be_whole():
    recording, archive, source = b"RIFF\0\0" * 30_000, io.BytesIO(), Source(path="*")
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr("call.wav", recording)
    for data in (recording, gzip.compress(recording), archive.getvalue()):
        with pytest.raises(RefusedFileError) as early:
            refuse_binary(io.BytesIO(data), "stray", source)
        with pytest.raises(RefusedFileError) as late:
            readers.read(data, "stray", source)
        assert str(early.value) == str(late.value)
    refuse_binary(io.BytesIO("é".encode() * 99_999 + b"x"), "text", source)
    refuse_binary(io.BytesIO(b"x" + "é".encode() * 99_999), "cut", source)


def three_nights(campaign, name, written):
    """A file grows and is edited, and is then corrected and mapped again."""
    campaign.configure(path=name, rest='[questions.label]\nclasses = ["refund", "billing"]')
    rows, seen = made_up(1, 400, odd=0.005), []
    for late in rows[700:] if name.endswith("jsonl") else ():
        late["late"] = "key"
    edited = [*rows[:300], *made_up(2, 20, first=150), *rows[360:], *made_up(3, 50, first=400)]
    nights = [
        (rows, []),
        (edited, []),
        (edited[:-9], ["--full", "--replace", campaign.folder / name]),
    ]
    for content, arguments in nights:
        (campaign.folder / name).write_bytes(written(content))
        assert campaign.cli("run", "--no-prefect", *arguments).code != 2
        tables = ("latest_metrics", "latest_notes", "files", "rejected_rows", "labels")
        seen.append([campaign.sql(f"FROM {table} ORDER BY ALL") for table in tables])
    return seen


@pytest.mark.thorough
@pytest.mark.parametrize(("name", "written"), [("a.csv", as_csv), ("a.jsonl", as_json_lines)])
def test_a_large_file_gives_the_results_of_a_small_one(
    campaign, tmp_path, monkeypatch, name, written
):
    whole = three_nights(campaign, name, written)
    monkeypatch.setattr(large_files, "LARGE_BYTES", 0)
    monkeypatch.setattr(parts, "PART_BYTES", 6_000)
    (tmp_path / "parts").mkdir()
    in_parts = Campaign(tmp_path / "parts")
    assert three_nights(in_parts, name, written) == whole
    assert all(whole[1]) and len(list((in_parts.store / "records").iterdir())) > 5
    assert in_parts.cli("forget", "--case", "T-390").code == 0
    assert len(list((in_parts.store / "records").iterdir())) > 5
    assert in_parts.cli("run", "--no-prefect").code != 2 and in_parts.cli("verify").code == 0


def test_a_space_inside_a_quoted_header_does_not_make_the_table_irregular(monkeypatch):
    monkeypatch.delattr(delimited, "_irregular_body")  # ten times slower
    data = b'case_id,rater,label,"place, if any"\n1,ann,A,"Oslo, Norway"\n'
    frame = readers.read(data, "a.csv", Source(path="*")).frame
    assert frame["place, if any"].to_list() == ["Oslo, Norway"]

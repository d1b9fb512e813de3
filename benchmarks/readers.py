"""CPU time to read and map made-up labels in each format, at two sizes.

python benchmarks/readers.py [--labels 100000 1000000] [--only csv prodigy]
"""

import argparse
import gzip
import io
import json
import time
import zipfile
from collections.abc import Callable, Iterable
from pathlib import PurePath

import polars as pl

from agreement_core.config import Config, Source
from agreement_core.ingest.mapping import to_labels
from agreement_core.ingest.readers import read


def made_up(labels: int) -> pl.DataFrame:
    """Two raters a case, twelve classes."""
    index = pl.int_range(labels)
    return pl.select(
        case_id=pl.format("T-{}", index // 2),
        rater=pl.format("rater_{}", index % 20),
        label=pl.format("class_{}", index * 7 % 12),
        labelled_at=pl.from_epoch(1_767_225_600 + index * 9).dt.to_string("%Y-%m-%dT%H:%M:%SZ"),
        locale=pl.format("locale_{}", index // 2 % 20),
    )


def written(write: Callable[[io.BytesIO], object]) -> bytes:
    data = io.BytesIO()
    write(data)
    return data.getvalue()


def lines(objects: Iterable[object]) -> bytes:
    return "\n".join(map(json.dumps, objects)).encode()


def by_case(labels: pl.DataFrame) -> Iterable[tuple[str, str, list[str], list[str], list[str]]]:
    return labels.group_by("case_id", "locale").agg("rater", "label", "labelled_at").iter_rows()


def label_studio(labels: pl.DataFrame) -> bytes:
    def annotation(rater: str, label: str, at: str) -> object:
        result = {"from_name": "intent", "value": {"choices": [label]}}
        return {"completed_by": rater, "updated_at": at, "result": [result]}

    tasks = [
        {"id": case, "data": {"locale": locale}, "annotations": list(map(annotation, *given))}
        for case, locale, *given in by_case(labels)
    ]
    return json.dumps(tasks).encode()


def label_studio_csv(labels: pl.DataFrame) -> bytes:
    flat = labels.rename({"case_id": "id", "rater": "annotator", "labelled_at": "updated_at"})
    return written(flat.with_columns(annotation_id=1, lead_time=2.5).write_csv)


def prodigy(labels: pl.DataFrame) -> bytes:
    fixed = {"answer": "accept", "options": []}
    return lines(
        {"_input_hash": case, "_annotator_id": rater, "accept": [label], **fixed}
        for case, rater, label, _, _ in labels.iter_rows()
    )


def argilla(labels: pl.DataFrame) -> bytes:
    def response(rater: str, label: str) -> object:
        return {"user_id": rater, "value": label}

    return lines(
        {"id": case, "fields": {}, "responses": {"intent": list(map(response, raters, given))}}
        for case, _, raters, given, _ in by_case(labels)
    )


def doccano(labels: pl.DataFrame) -> bytes:
    def write(data: io.BytesIO) -> None:
        with zipfile.ZipFile(data, "w") as archive:
            for (rater,), own in labels.group_by("rater"):
                examples = own.select(id="case_id", label=pl.concat_list("label"))
                archive.writestr(f"{rater}.jsonl", examples.write_ndjson())

    return written(write)


def mturk(labels: pl.DataFrame) -> bytes:
    submitted = pl.col("labelled_at").str.to_datetime(time_zone="UTC")
    batch = labels.with_columns(submitted.dt.to_string("%a %b %d %H:%M:%S PST %Y"))
    batch.columns = ["HITId", "WorkerId", "Answer.intent", "SubmitTime", "Input.locale"]
    return written(batch.write_csv)


def toloka(labels: pl.DataFrame) -> bytes:
    pool = labels.select("case_id", "rater", "labelled_at", "label")
    pool.columns = [*(f"ASSIGNMENT:{n}" for n in ("task_id", "worker_id", "submitted")), "OUTPUT:q"]
    return pool.write_csv(separator="\t").encode()


WRITERS: dict[str, Callable[[pl.DataFrame], bytes]] = {
    "csv": lambda labels: written(labels.write_csv),
    "csv.gz": lambda labels: gzip.compress(written(labels.write_csv), compresslevel=1),
    "parquet": lambda labels: written(labels.write_parquet),
    "xlsx": lambda labels: written(labels.write_excel),
    "json": lambda labels: written(labels.write_json),
    "jsonl": lambda labels: written(labels.write_ndjson),
    **{
        write.__name__: write
        for write in (label_studio, label_studio_csv, prodigy, argilla, doccano, mturk, toloka)
    },
}


def cpu_seconds(format: str, labels: int) -> float:
    data = WRITERS[format](made_up(labels))
    source = Source(path="", questions=("label",) if format == "label_studio_csv" else ())
    start = time.process_time()
    result = to_labels(read(data, f"labels.{format}", source), source, Config(), PurePath())
    seconds = time.process_time() - start
    if result.labels["label"].count() != labels:
        raise SystemExit(f"{format}: read {result.labels['label'].count():,} of {labels:,} labels")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--labels", type=int, nargs=2, default=[100_000, 1_000_000])
    parser.add_argument("--only", nargs="+", choices=WRITERS, default=WRITERS)
    arguments = parser.parse_args()
    few, many = arguments.labels
    print(f"| format | {few:,} labels | {many:,} labels | growth |\n|---|--:|--:|--:|")
    for format in arguments.only:
        cpu_seconds(format, 100)  # so that imports are not timed
        small, large = cpu_seconds(format, few), cpu_seconds(format, many)
        print(f"| {format} | {small:.2f} s | {large:.2f} s | {large / small:.1f}× |", flush=True)


if __name__ == "__main__":
    main()

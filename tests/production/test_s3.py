"""Sources and published tables in a bucket, against an S3 server on loopback."""

import io
import json
import uuid

import httpx
import polars as pl
import pytest

from agreement_core.errors import LocationError
from agreement_core.support.s3 import s3
from tests.production.support import LABELS, Process, free_port, holds, python_module, web_server

pytestmark = pytest.mark.production

KEY, SECRET = "made-up-key", "made-up-secret"


@pytest.fixture(scope="module")
def endpoint():
    port = free_port()
    with Process(python_module("moto.server", "-H", "127.0.0.1", "-p", port)) as server:
        server.until(lambda: httpx.get(f"http://127.0.0.1:{port}"), "the S3 server")
        yield f"http://127.0.0.1:{port}"


class Bucket:
    def __init__(self, client):
        self.client, self.name = client, f"labels-{uuid.uuid4().hex[:8]}"
        self.address = f"s3://{self.name}"
        client.create_bucket(Bucket=self.name)

    def put(self, key, rows):
        text = "".join(f"{','.join(row)}\n" for row in [("case_id", "rater", "label"), *rows])
        self.client.put_object(Bucket=self.name, Key=key, Body=text.encode())

    def get(self, key, **version):
        return self.client.get_object(Bucket=self.name, Key=key, **version)["Body"].read()

    def table(self, key, **version):
        return pl.read_parquet(io.BytesIO(self.get(key, **version)))


@pytest.fixture
def bucket(endpoint, monkeypatch, tmp_path):
    import boto3
    import s3fs

    for name, value in {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": str(tmp_path / "none"),
        "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "none"),
    }.items():
        monkeypatch.setenv(name, value)
    s3fs.S3FileSystem.clear_instance_cache()
    return Bucket(boto3.Session().client("s3"))


@pytest.fixture
def move_server(monkeypatch):
    import s3fs

    def move(address):
        monkeypatch.setenv("AWS_ENDPOINT_URL", address)
        monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
        s3fs.S3FileSystem.clear_instance_cache()

    return move


@pytest.fixture
def downloads(monkeypatch):
    import s3fs

    keys, call = [], s3fs.S3FileSystem._call_s3

    def noting(self, method, *arguments, **request):
        if method == "get_object":
            keys.append(request["Key"])
        return call(self, method, *arguments, **request)

    monkeypatch.setattr(s3fs.S3FileSystem, "_call_s3", noting)
    return keys


def files(campaign, bucket):
    rows = campaign.sql("SELECT path, status FROM files")
    return {path.removeprefix(f"{bucket.address}/"): status for path, status in rows}


def test_only_what_changed_is_downloaded(campaign, bucket, downloads):
    bucket.put("in/a.csv", LABELS[:4])
    bucket.put("in/b.csv", LABELS[4:8])
    bucket.put("in/c.csv", LABELS[8:10])
    campaign.configure(path=f"{bucket.address}/in/*.csv").run()
    assert sorted(downloads) == ["in/a.csv", "in/b.csv", "in/c.csv"]

    downloads.clear()
    bucket.put("in/c.csv", LABELS[8:])
    bucket.client.delete_object(Bucket=bucket.name, Key="in/a.csv")
    campaign.run()
    assert downloads == ["in/c.csv"]
    assert files(campaign, bucket) == {"in/a.csv": "gone", "in/b.csv": "ok", "in/c.csv": "ok"}
    assert campaign.coverage()["n_labels"] == len(LABELS)
    assert holds(campaign.store, SECRET) == []


@pytest.mark.parametrize(
    ("pattern", "matched"),
    [
        ("", {"top.csv"}),
        ("in/", {"in/a.csv", "in/b [1].CSV"}),
        ("in/b [1].CSV", {"in/b [1].CSV"}),
        ("*/*/*.csv", {"in/old/c.csv"}),
        ("**", {"top.csv", "in/a.csv", "in/b [1].CSV", "in/old/c.csv", "inner/d.csv"}),
    ],
)
def test_patterns_match_as_on_a_disk(campaign, bucket, pattern, matched):
    keys = ["top.csv", "in/a.csv", "in/b [1].CSV", "in/old/c.csv", "inner/d.csv", "in/.tmp/e.csv"]
    for key, row in zip(keys, LABELS, strict=False):
        bucket.put(key, [row])
    bucket.client.put_object(Bucket=bucket.name, Key="in/", Body=b"")
    publish = f'[publish]\nparquet = "{bucket.address}/out"' if pattern == "**" else ""
    campaign.configure(path=f"{bucket.address}/{pattern}", rest=publish).run()
    campaign.run()  # now the tables that the first run published are in the bucket too
    assert set(files(campaign, bucket)) == matched


def test_a_listing_of_several_pages_is_read_to_its_end(campaign, bucket):
    for n in range(1001):
        bucket.client.put_object(Bucket=bucket.name, Key=f"in/{n}.log", Body=b"")
    bucket.put("in/z.csv", LABELS)
    campaign.configure(path=f"{bucket.address}/in/*.csv").run()
    assert files(campaign, bucket) == {"in/z.csv": "ok"}


def test_an_object_can_be_replaced_and_forgotten_by_its_address(campaign, bucket):
    bucket.put("a.csv", LABELS[:8])
    bucket.put("b.csv", LABELS[8:])
    campaign.configure(path=f"{bucket.address}/*.csv").run()
    bucket.put("b.csv", LABELS[8:10])
    campaign.run("--replace", f"{bucket.address}/b.csv")
    assert campaign.coverage()["n_labels"] == 10
    assert campaign.cli("forget", "--file", f"{bucket.address}/a.csv").code == 0
    campaign.run()
    assert campaign.coverage()["n_labels"] == 2


def test_an_outage_or_a_denial_is_not_taken_for_an_empty_bucket(campaign, bucket, move_server):
    bucket.put("in/a.csv", LABELS)
    campaign.configure(path=f"{bucket.address}/**/*.csv").run()

    move_server(f"http://127.0.0.1:{free_port()}")
    assert "cannot be listed: Could not connect" in campaign.run(code=2).err
    denial = b"<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>"
    with web_server(lambda *request: (403, {}, denial)) as address:
        move_server(address)
        assert "Access Denied. Check the credentials" in campaign.run(code=2).err
    assert campaign.sql("SELECT count(*) FROM runs") == [(1,)]


def test_a_named_object_is_read_although_its_folder_cannot_be_listed(campaign, bucket, monkeypatch):
    import s3fs

    call = s3fs.S3FileSystem._call_s3

    def denying(self, method, *arguments, **request):
        if request.get("Prefix") == "in/":
            raise PermissionError("Access Denied")
        return call(self, method, *arguments, **request)

    bucket.put("in/a.csv", LABELS[:8])
    campaign.configure(path=f"{bucket.address}/in/a.csv").run()
    bucket.put("in/a.csv", LABELS)
    monkeypatch.setattr(s3fs.S3FileSystem, "_call_s3", denying)
    campaign.run()
    assert files(campaign, bucket) == {"in/a.csv": "ok"}
    assert campaign.coverage()["n_labels"] == len(LABELS)

    bucket.client.delete_object(Bucket=bucket.name, Key="in/a.csv")
    campaign.run()
    assert files(campaign, bucket) == {"in/a.csv": "gone"}


def test_a_profile_that_does_not_exist_is_not_blamed_on_the_address(campaign, bucket, monkeypatch):
    monkeypatch.setenv("AWS_PROFILE", "mistyped")
    campaign.configure(path=f"{bucket.address}/*.csv")
    assert "could not be found. Check AWS_PROFILE" in campaign.run(code=2).err


def test_a_timeout_has_a_cause_although_fsspec_gives_none(bucket):
    from fsspec import FSTimeoutError

    with pytest.raises(LocationError, match="listed: it timed out"), s3(bucket.address, "listed"):
        raise FSTimeoutError


def test_a_missing_bucket_is_named(campaign, bucket):
    campaign.write("a.csv", LABELS)
    campaign.configure(rest='[[sources]]\npath = "s3://no-such-bucket/in/*.csv"')
    assert "s3://no-such-bucket/in/*.csv cannot be listed" in campaign.run(code=2).err


def test_a_target_that_cannot_be_written_is_explained(campaign, bucket, move_server):
    campaign.configure(rest=f'[publish]\nparquet = "{bucket.address}/out"').write("a.csv", LABELS)
    move_server(f"http://127.0.0.1:{free_port()}")
    assert f"{bucket.address}/out cannot be written" in campaign.run(code=1).out
    assert campaign.sql("SELECT run_id FROM runs") == [(1,)]


def test_a_reader_of_the_manifest_sees_one_whole_run(campaign, bucket):
    campaign.configure(rest=f'[publish]\nparquet = "{bucket.address}/out"').write("a.csv", LABELS)
    campaign.run()
    seen = set()
    with Process(python_module("agreement_core", "run", "--no-prefect")) as run:
        while run.popen.poll() is None or seen == {1}:
            manifest = json.loads(bucket.get("out/latest.json"))
            for name in ("latest_coverage", "summary"):
                table = bucket.table(f"out/{manifest['folder']}/{name}.parquet")
                assert set(table["run_id"]) == {manifest["run_id"]}
            seen.add(manifest["run_id"])
            assert not run.popen.poll()
    assert seen == {1, 2}
    assert set(bucket.table("out/summary.parquet")["run_id"]) == {2}


def test_a_forgotten_case_is_in_no_version_of_any_copy(campaign, bucket):
    versioning = {"Status": "Enabled"}
    bucket.client.put_bucket_versioning(Bucket=bucket.name, VersioningConfiguration=versioning)
    for rows in (LABELS[:1], LABELS[:2]):
        bucket.put("out/notes.csv", rows)
    campaign.configure(rest=f'[publish]\nparquet = "{bucket.address}/out"').write("a.csv", LABELS)
    campaign.run()
    assert campaign.cli("forget", "--case", "c0").code == 0

    versions = bucket.client.list_object_versions(Bucket=bucket.name)["Versions"]
    tables = [
        bucket.table(version["Key"], VersionId=version["VersionId"])
        for version in versions
        if version["Key"].endswith(".parquet")
    ]
    cases = {case for table in tables if "case_id" in table for case in table["case_id"]}
    assert cases == {f"c{n}" for n in range(1, 8)}
    assert [version["Key"] for version in versions].count("out/notes.csv") == 2


@pytest.mark.parametrize(
    "pattern", ["in", "in/*.csv", "in/**/*.csv", "in//a.csv", "in//*.csv", "*/*.csv"]
)
def test_a_key_may_hold_two_slashes_in_a_row(campaign, bucket, pattern):
    bucket.put("in//a.csv", LABELS)
    campaign.config.write_text(f'[[sources]]\npath = "{bucket.address}/{pattern}"')
    campaign.run()
    assert campaign.sql("SELECT path FROM files") == [(f"{bucket.address}/in//a.csv",)]

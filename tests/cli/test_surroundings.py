"""Commands under closed streams, a terminal, odd locales and bad network settings."""

import os
import subprocess
import sys

import pytest

from agreement_core.errors import ConfigError
from agreement_core.ingest.locations.label_studio_api import Api

LABELS = "case_id,rater,label\n1,a,x\n1,b,x\n2,a,y\n2,b,y\n"
COMMAND = [sys.executable, "-m", "agreement_core"]


@pytest.mark.parametrize(("options", "code"), [([], 0), (["--question", "nonesuch"], 2)])
def test_output_that_nobody_reads_keeps_the_exit_status(campaign, options, code):
    campaign.write("a.csv", LABELS)
    campaign.run()
    gate = [*COMMAND, "gate", "--store", campaign.store, *options]
    reader, writer = os.pipe()
    os.close(reader)
    assert subprocess.call(gate, stdout=writer, stderr=writer) == code
    os.close(writer)
    assert subprocess.call(["sh", "-c", '"$@" <&- >&- 2>&-', "sh", *gate]) == code


@pytest.mark.parametrize("is_terminal", [True, False])
def test_csv_is_exact_except_on_a_terminal(capsys, monkeypatch, is_terminal):
    import polars as pl

    from agreement_core.cli.options import Format
    from agreement_core.cli.terminal import print_frame

    monkeypatch.setattr(sys.stdout, "isatty", lambda: is_terminal)
    print_frame(pl.DataFrame({"a\x9b": ["x\x1b[2J"]}), Format.CSV)
    assert capsys.readouterr().out == (
        "a\\x9b\nx\\x1b[2J\n" if is_terminal else "a\x9b\nx\x1b[2J\n"
    )


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_utf8_is_read_and_known_again(campaign):
    file = campaign.write("a.csv", LABELS)
    odd = file.rename(file.with_name(os.fsdecode(b"M\xfcller.csv")))
    campaign.run()
    campaign.run(odd)
    campaign.run("--replace", odd)
    assert campaign.sql("SELECT path FROM files") == [("M\\xfcller.csv",)]
    assert campaign.sql("SELECT count(*) FROM case_labels") == [(2,)]


def test_an_ascii_locale_reads_any_name(campaign):
    campaign.write("Müller.csv", LABELS)
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    store = campaign.store.with_name("größe")
    run = [*COMMAND, "run", "--no-prefect", "--config", campaign.config, "--store", store]
    assert subprocess.call(run, env=ascii_only) == 0
    assert "Müller.csv" in campaign.cli("sql", "FROM files", "--store", store).out


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SSL_CERT_FILE", "no-such-file.pem"),
        ("SSL_CERT_FILE", __file__),
        ("HTTPS_PROXY", "gopher://ann:s3cret@127.0.0.1:1"),
        ("HTTPS_PROXY", "http://ann:s3cret@127.0.0.1:port"),
    ],
)
def test_a_bad_network_setting_is_named_without_its_value(monkeypatch, name, value):
    for other in ("https_proxy", "no_proxy", "NO_PROXY"):
        monkeypatch.delenv(other, raising=False)
    monkeypatch.setenv("TOKEN", "made-up")
    monkeypatch.setenv(name, value)
    with pytest.raises(ConfigError, match=name) as error:
        Api("https://127.0.0.1/projects/7", "TOKEN")
    assert "s3cret" not in str(error.value)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_store_whose_name_is_not_utf8_is_refused_plainly(campaign):
    campaign.write("a.csv", LABELS)
    store = campaign.store.with_name(os.fsdecode(b"M\xfc"))
    run = [*COMMAND, "run", "--no-prefect", "--config", campaign.config, "--store", store]
    done = subprocess.run(run, capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert "M\\xfc is not UTF-8" in done.stderr


def test_a_missing_certificate_file_is_named_before_prefect_fails_on_it(campaign):
    run = [*COMMAND, "run", "--config", campaign.config]
    env = os.environ | {"SSL_CERT_FILE": "no-such-file.pem"}
    done = subprocess.run(run, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert done.stderr.startswith("Error: The certificates in ")
    assert "SSL_CERT_FILE" in done.stderr

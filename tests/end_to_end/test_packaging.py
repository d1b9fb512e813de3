"""The wheel is whole, and runs among a user's own `flows` and `schemas`."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
INSTALLED_AS = {"agreement_core": "", "flows": "flows", "schemas": "schemas"}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    work = tmp_path_factory.mktemp("wheel")
    for name in INSTALLED_AS:
        shutil.copytree(ROOT / name, work / "source" / name, symlinks=True)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, work / "source")
    build = "from setuptools.build_meta import build_wheel; build_wheel('..')"
    subprocess.run(
        [sys.executable, "-c", build], cwd=work / "source", check=True, capture_output=True
    )
    zipfile.ZipFile(next(work.glob("*.whl"))).extractall(work / "site")
    return work / "site"


def test_the_wheel_holds_every_file_and_only_one_package(installed):
    wanted = {
        Path(inside, path.relative_to(ROOT / name))
        for name, inside in INSTALLED_AS.items()
        for path in (ROOT / name).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    package = installed / "agreement_core"
    assert {path.relative_to(package) for path in package.rglob("*") if path.is_file()} == wanted
    assert [path.name for path in installed.iterdir() if "dist-info" not in path.name] == [
        package.name
    ]


def test_it_runs_in_a_folder_with_its_own_flows_and_schemas(installed, campaign):
    for name in ("flows", "schemas"):
        campaign.write(f"{name}/__init__.py", "raise RuntimeError('the user\\'s own')")
    campaign.write("labels.csv", [("1", "ann", "A"), ("1", "bo", "A")])
    code = f"""
import agreement_core.flows.announce as module, agreement_core.cli
assert module.__file__.startswith({str(installed)!r})
agreement_core.cli.main()"""
    environment = {**os.environ, "PYTHONPATH": str(installed)}
    subprocess.run([sys.executable, "-c", code, "run", "--no-prefect"], env=environment, check=True)
    assert campaign.coverage()["n_compared"] == 1

"""The cases of fixtures/saved-files.tar.gz, each with the status and the rows that it must give."""

import csv
import io
import json
import os
import re
import subprocess
import tarfile
from pathlib import Path

import pytest

ARCHIVE = Path(__file__).parents[1] / "fixtures/saved-files.tar.gz"
with tarfile.open(ARCHIVE) as opened:
    CASES = json.load(opened.extractfile("cases.json"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved")
    subprocess.run(["tar", "xf", ARCHIVE, "-C", path], check=True)
    return path


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_saved_case(folder, tmp_path, case):
    run = subprocess.run([os.environ["DUMPDIFF"], *case["args"], "--out", tmp_path], cwd=folder, text=True,
                         stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert run.returncode == case["status"], run.stdout
    assert all(re.search(pattern, run.stdout) for pattern in case.get("says", []))
    assert not any(re.search(pattern, run.stdout) for pattern in case.get("never_says", []))
    assert json.loads((tmp_path / "summary.json").read_text())["counts"].items() >= case.get("counts", {}).items()
    table = subprocess.check_output(["zstd", "-dc", tmp_path / "results.csv.zst"], text=True)
    rows = {row["name"]: row for row in csv.DictReader(io.StringIO(table))}
    for name, cells in case.get("cells", {}).items():
        assert all(re.fullmatch(pattern, rows[name][column]) for column, pattern in cells.items())

import json
import os
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import dumpdiff

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize("dtype", ["bool", "uint16", "int64", "float16", ">f4", "float64"])
@pytest.mark.parametrize("shape", [(), (0, 3), (70, 90)])
def test_load_gives_what_numpy_saved(tmp_path, dtype, shape):
    saved = np.arange(np.prod(shape, dtype=int)).reshape(shape).T.astype(dtype)
    np.save(tmp_path / "a.npy", saved)
    loaded = dumpdiff.load(tmp_path / "a.npy")
    assert (loaded.dtype.name, loaded.shape, loaded.flags.writeable) == (saved.dtype.name, saved.shape, True)
    assert np.array_equal(loaded, saved)
    assert dumpdiff.load(tmp_path / "a.npy", as_torch=True).tolist() == saved.tolist()


def test_load_gives_named_tensors_in_file_order(tmp_path):
    weight = torch.randn(3, 4).bfloat16().T
    torch.save({"z": weight, "layer": {"bias": torch.arange(3)}}, tmp_path / "a.pt")
    arrays = dumpdiff.load(tmp_path / "a.pt")
    assert list(arrays) == ["z", "layer.bias"]
    assert arrays["z"].dtype == np.float32 and arrays["z"].tolist() == weight.tolist()
    torch.testing.assert_close(dumpdiff.load(tmp_path / "a.pt", "z", as_torch=True), weight, rtol=0, atol=0)
    with pytest.raises(KeyError, match="no tensor named 'y'"):
        dumpdiff.load(tmp_path / "a.pt", "y")


@pytest.mark.parametrize("dtype", ["FP16", np.float16, torch.float16])
def test_load_takes_type_and_shape_for_a_raw_file(tmp_path, dtype):
    np.arange(6, dtype=np.float16).tofile(tmp_path / "a.bin")
    assert dumpdiff.load(tmp_path / "a.bin", dtype=dtype, shape=(2, 3)).tolist() == [[0, 1, 2], [3, 4, 5]]


def test_load_names_the_file_that_it_cannot_read(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent.npy"):
        dumpdiff.load(tmp_path / "absent.npy")
    np.save(tmp_path / "cut.npy", np.zeros(100))
    (tmp_path / "cut.npy").write_bytes((tmp_path / "cut.npy").read_bytes()[:-1])
    with pytest.raises(ValueError, match="cut.npy"):
        dumpdiff.load(tmp_path / "cut.npy")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("network")
    with tarfile.open(FIXTURES / "pypto/network-g4.tar.gz") as archive:
        archive.extractall(folder)
    return folder / "run"


def test_verify_gives_the_result_files_as_python_values(run, tmp_path):
    result = dumpdiff.verify(run, out=tmp_path)
    assert not result and result.exit_status == 1
    assert result.summary == json.loads((tmp_path / "summary.json").read_text())
    subprocess.run(["zstd", "-dq", tmp_path / "results.csv.zst"], check=True)
    written = pd.read_csv(tmp_path / "results.csv", dtype={"func_hash": str, "cause": str})
    frame = pd.DataFrame(result.rows)
    assert list(frame.columns) == list(written.columns)
    assert (frame.verdict == "FAIL").sum() == result.summary["counts"]["fail"] > 0
    for column in written.dropna(axis=1, how="all"):
        if not pd.api.types.is_numeric_dtype(written[column]):
            assert list(frame[column]) == list(written[column].fillna("")), column
        elif frame[column].dtype != bool:
            assert np.allclose(frame[column], written[column], equal_nan=True), column


def test_verify_takes_the_commands_options_and_leaves_no_files(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    good = next(row for row in dumpdiff.verify(run).rows if row["verdict"] == "PASS" and row["max_abs"])
    assert [row["name"] for row in dumpdiff.verify(run, only=good["name"], threads=1).rows] == [good["name"]]
    assert dumpdiff.verify(run, only=[good["name"]], rule="exact").rows[0]["verdict"] == "FAIL"
    assert dumpdiff.load(next(run.rglob(good["name"]))).size >= good["total"]
    assert not list(tmp_path.iterdir())
    with pytest.raises((FileNotFoundError, ValueError), match="absent"):
        dumpdiff.verify(tmp_path / "absent")


def test_verify_reads_a_rules_file(run, tmp_path):
    (tmp_path / "rules.toml").write_text('[[waiver]]\nname = "*"\nreason = "known"\nexpires = 2999-01-01\n')
    result = dumpdiff.verify(run, rules=tmp_path / "rules.toml")
    assert result and result.summary["counts"]["waived"] > 0
    (tmp_path / "rules.toml").write_text("[[rule")
    with pytest.raises(ValueError, match="rules.toml"):
        dumpdiff.verify(run, rules=tmp_path / "rules.toml")


def test_verify_takes_a_baseline_and_reports_commands_with_its_options(run, tmp_path):
    assert not dumpdiff.verify(run, out=tmp_path, atol=0.002)
    assert f"dumpdiff verify {run} --atol 0.002 " in (tmp_path / "report.html").read_text()
    result = dumpdiff.verify(run, atol=0.002, baseline=tmp_path, fail_on="new")
    assert result and {row["change"] for row in result.rows if row["verdict"] == "FAIL"} == {"still_failing"}


def test_a_verification_prints_its_causes_by_source_line(tmp_path):
    subprocess.run([os.environ["DUMPDIFF"], "demo", tmp_path / "run", "--fault", "negated:gelu0"], check=True)
    result = dumpdiff.verify(tmp_path / "run")
    assert result.causes[0]["source"] == ["network.py:5"]
    assert str(result).startswith("network.py:5: negated (GELU)\nFAIL: ")

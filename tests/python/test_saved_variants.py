"""Files that PyTorch and NumPy save here and now, in ways that the stored cases do not cover."""

import argparse
import collections
import enum
import faulthandler
import io
import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch

import dumpdiff

Point = collections.namedtuple("Point", "x y")
Colour = enum.Enum("Colour", "RED BLUE")
ONE, TWO = torch.ones(2), torch.full((2,), 2.0)


class Slotted:
    __slots__ = ("weight", "parent")


class Tagged(torch.Tensor):
    pass


class Listing(list):
    pass


class ByArguments:
    def __reduce__(self):
        return ByArguments, (3, TWO)


def set_state(target, state):
    target.__dict__.update(state)


class BySetter:
    def __reduce__(self):
        return BySetter, (), {"weight": TWO}, None, None, set_state


class Dangerous:
    def __reduce__(self):
        return os.mkdir, ("made",)


def circular():
    child = Slotted()
    child.weight, child.parent = TWO, argparse.Namespace(child=child, bias=ONE)
    return child.parent


def with_attribute():
    tensor = torch.ones(2).as_subclass(Tagged)
    tensor.extra = TWO
    return {"t": tensor}


def values(path):
    return {name: array.tolist() for name, array in dumpdiff.load(path).items()}


def verdicts(golden, tested, **options):
    return {row["name"]: row["verdict"] for row in dumpdiff.diff(golden, tested, **options).rows}


@pytest.mark.parametrize("protocol", [2, 4, 5])
@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize("saved, names", [
    (circular(), {"child.weight": 2, "bias": 1}),
    (argparse.Namespace(a=ONE, b=ONE), {"a": 1, "b": 1}),
    ({"p": Point(ONE, TWO), "l": Listing([5, TWO]), "d": collections.deque([ONE])},
     {"p.0": 1, "p.1": 2, "l.1": 2, "d.0": 1}),
    ([ByArguments(), BySetter(), Dangerous()], {"0.1": 2, "1.weight": 2}),
    (with_attribute(), {"t": 1, "t.extra": 2}),
    (torch.return_types.max((ONE, TWO)), {"0": 1, "1": 2}),
    ({np.int64(3): ONE, np.str_("é"): ONE, b"k": TWO, (1, "q", None): ONE, 0.5: TWO, 1 << 70: ONE, torch.int8: TWO,
      frozenset("ba"): ONE},
     {"3": 1, "é": 1, "k": 2, "(1,q,None)": 1, "0.5": 2, "0x400000000000000000": 1, "torch.int8": 2, "(a,b)": 1}),
    ({"1": ONE, 1: TWO}, {"'1'": 1, "1": 2}),
    ({"boxed": np.array([np.ones(2), "text"], object), "words": np.array(["a"]), "day": np.array([1], "M8[D]")},
     {"boxed.0": 1}),
])
def test_every_tensor_of_an_object_is_found_and_nothing_is_run(tmp_path, monkeypatch, saved, names, zipped, protocol):
    monkeypatch.chdir(tmp_path)
    torch.save(saved, "a.pt", _use_new_zipfile_serialization=zipped, pickle_protocol=protocol)
    assert values("a.pt") == {name: [value] * 2 for name, value in names.items()}
    assert os.listdir() == ["a.pt"]


def test_a_traced_module_is_read_with_its_constants(tmp_path):
    torch.jit.save(torch.jit.trace(lambda x: x + TWO, ONE), str(tmp_path / "a.pt"))
    assert values(tmp_path / "a.pt") == {"constants.0": [2, 2]}


def test_enum_keys_pair_by_value(tmp_path):
    torch.save({Colour.RED: ONE, Colour.BLUE: TWO}, tmp_path / "g.pt")
    torch.save({Colour.BLUE: TWO, Colour.RED: ONE}, tmp_path / "t.pt")
    assert list(verdicts(tmp_path / "g.pt", tmp_path / "t.pt").values()) == ["PASS", "PASS"]


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_numpy_arrays_of_any_layout_are_tensors(tmp_path, protocol):
    block = np.random.default_rng(0).normal(size=(3, 4, 50)) * 100
    arrays = {"c": block, "f": np.asfortranarray(block).astype("f4"), "gaps": block[::2, ::-1].astype(">i2"),
              "empty": np.zeros((0, 2)), "scalar": np.array(1.5), "flags": block > 0,
              "turned": block.transpose(1, 0, 2)}
    torch.save(arrays, tmp_path / "a.pt", pickle_protocol=protocol)
    assert values(tmp_path / "a.pt") == {name: array.tolist() for name, array in arrays.items()}


@pytest.mark.parametrize("hidden", [ONE.to_sparse(), torch.quantize_per_tensor(ONE, 0.1, 0, torch.qint8), {ONE: TWO},
                                    np.ma.array([1.0], mask=[True]), np.zeros(1, "f4,f4"), np.array([1.0], object),
                                    torch.ones(2, device="meta")])
def test_what_cannot_be_compared_is_an_error_and_the_rest_is_read(tmp_path, hidden):
    torch.save({"plain": ONE, "inside": argparse.Namespace(hidden=hidden)}, tmp_path / "a.pt")
    assert list(verdicts(tmp_path / "a.pt", tmp_path / "a.pt").values()) == ["PASS", "ERROR"]


@pytest.mark.parametrize("save", [torch.save, lambda item, file: np.savez(file, **item),
                                  lambda item, file: torch.save(item, file, _use_new_zipfile_serialization=False)])
def test_appended_saves_are_all_read_and_one_that_is_cut_short_is_an_error(tmp_path, save):
    ends = []
    with open(tmp_path / "a.pt", "wb") as file:
        for length in (1, 300, 2):
            save({"x": torch.ones(length)}, file)
            ends.append(file.tell())
    assert values(tmp_path / "a.pt") == {"0.x": [1], "1.x": [1] * 300, "2.x": [1] * 2}
    whole = (tmp_path / "a.pt").read_bytes()
    for size in [*range(ends[1] + 1, ends[2], 29), ends[2] - 1]:
        (tmp_path / "a.pt").write_bytes(whole[:size])
        with pytest.raises(ValueError, match="a.pt"):
            dumpdiff.load(tmp_path / "a.pt")


def test_a_distributed_checkpoint_of_two_ranks_equals_the_whole(tmp_path):
    pytest.importorskip("torch.distributed.tensor", reason="it needs PyTorch 2")
    (tmp_path / "save.py").write_text("""if True:
        import sys, torch, torch.distributed as dist, torch.distributed.checkpoint as checkpoint
        from torch.distributed.tensor import Shard, distribute_tensor, init_device_mesh
        dist.init_process_group("gloo", "file://" + sys.argv[2], rank=int(sys.argv[1]), world_size=2)
        torch.manual_seed(0)
        whole = {"rows": torch.randn(701, 999), "columns": torch.randn(5, 7, 3).bfloat16(), "one": torch.randn(1, 2)}
        mesh = init_device_mesh("cpu", (2,))
        parts = {name: distribute_tensor(whole[name], mesh, [Shard(name == "columns" and 1 or 0)]) for name in whole}
        rest = {"step": 3, "rate": torch.tensor(0.5), "pair": (torch.ones(2), "text")}
        checkpoint.save(parts | rest, checkpoint_id="sharded")
        if dist.get_rank() == 0:
            torch.save(whole | rest, "whole.pt")""")
    ranks = [subprocess.Popen([sys.executable, "save.py", str(rank), tmp_path / "meeting"], cwd=tmp_path,
                              env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}) for rank in range(2)]
    assert [rank.wait() for rank in ranks] == [0, 0]
    assert verdicts(tmp_path / "whole.pt", tmp_path / "sharded", rule="exact") == dict.fromkeys(
        ["rows", "columns", "one", "rate", "pair.0"], "PASS")
    (tmp_path / "sharded/__1_0.distcp").unlink()
    assert verdicts(tmp_path / "whole.pt", tmp_path / "sharded")["rows"] == "ERROR"


def test_shards_answer_for_all_that_they_hold_and_for_what_the_index_names(tmp_path):
    torch.save({"a": ONE, "b": TWO, "c": ONE}, tmp_path / "whole.bin")
    torch.save({"a": ONE, "c": TWO}, tmp_path / "part.bin")
    (tmp_path / "model.bin.index.json").write_text(json.dumps({"weight_map": {"a": "part.bin", "b": "part.bin"}}))
    assert verdicts(tmp_path / "whole.bin", tmp_path / "model.bin") == {"a": "PASS", "b": "ERROR", "c": "FAIL"}
    for shard in ("../part.bin", "model.bin.index.json"):
        (tmp_path / "model.bin.index.json").write_text(json.dumps({"weight_map": {"a": shard}}))
        assert verdicts(tmp_path / "whole.bin", tmp_path / "model.bin")["a"] == "ERROR"


@pytest.mark.parametrize("text, dtype, value", [
    ("1\n9007199254740993 # 0.5\n", "int64", 2**53 + 1), ("1\n18446744073709551615\n", "uint64", 2**64 - 1),
    ("0.1\n0.00000006\n", "float32", np.float32(6e-8)), ("0.1\n0.50000001\n", "float64", 0.50000001),
    ("1\n1e300\n", "float64", 1e300)])
def test_text_is_loaded_in_a_type_that_loses_no_digit(tmp_path, text, dtype, value):
    (tmp_path / "a.txt").write_text(text)
    loaded = dumpdiff.load(tmp_path / "a.txt")
    assert (loaded.dtype.name, loaded[1].item()) == (dtype, value)


@pytest.mark.parametrize("golden, text, verdict", [
    (np.float16(0.1), "0.1", "PASS"), (np.float16("inf"), "70000.0", "FAIL"),
    (np.uint64(0), "18446744073709551616", "ERROR")])
def test_text_is_rounded_to_the_other_side_only_where_that_can_hold_it(tmp_path, golden, text, verdict):
    np.save(tmp_path / "a.npy", [golden])
    (tmp_path / "a.txt").write_text(text)
    assert verdicts(tmp_path / "a.npy", tmp_path / "a.txt", rule="exact") == {"a": verdict}


@pytest.mark.parametrize("layout", ["BSH", "PA_BBND", "PA_NZ"])
def test_a_saved_case_with_sinks_is_computed_again_from_its_inputs(tmp_path, layout):
    torch.manual_seed(0)
    q, k, v = (torch.randn(2, heads, length, 32).half() for heads, length in ((4, 3), (2, 8), (2, 8)))
    sinks = torch.randn(4) + 2
    scores = q.float() @ k.float().repeat_interleave(2, 1).mT / 32**0.5
    scores = torch.cat([scores, sinks.view(1, 4, 1, 1).expand(2, 4, 3, 1)], -1)
    out = scores.softmax(-1)[..., :-1] @ v.float().repeat_interleave(2, 1)
    table = torch.tensor([[3, 0], [1, 2]], dtype=torch.int32)

    def stored(bnsd):
        pages = bnsd.transpose(1, 2).reshape(4, 4, 2, 32)[table.flatten().argsort()]
        return {"BSH": bnsd.transpose(1, 2).flatten(2), "PA_BBND": pages,
                "PA_NZ": pages.view(4, 4, 2, 2, 16).permute(0, 2, 3, 1, 4)}[layout]

    case = tmp_path / "test_cases.base_sinks"
    case.mkdir()
    torch.save({"q": q.transpose(1, 2), "k": stored(k), "v": stored(v), "sinks": sinks, "block_table": table, "N1": 4,
                "N2": 2, "S2": 8, "Dtype": torch.float16, "layout_q": "BSND", "layout_kv": layout, "layout_out": "SBH",
                "seqused_kv": None, "return_softmax_lse": 1}, case / "inputs.pt")
    torch.save({"out": out, "lse": scores.logsumexp(-1)}, case / "golden.pt")
    for flags in ([], ["--recompute-golden"]):
        for factor, status in ((1, 0), (1.1, 1)):
            torch.save({"out": out.permute(2, 0, 1, 3).flatten(2), "lse": factor * scores.logsumexp(-1)},
                       case / "npu_out.pt")
            command = [os.environ["DUMPDIFF"], "cases", "--dump_dir", ".", *flags]
            assert subprocess.run(command, cwd=tmp_path).returncode == status


def test_a_file_cut_short_does_not_kill_python_after_faulthandler_took_the_signal(tmp_path):
    np.save(tmp_path / "a.npy", np.ones(4 << 20, np.float32))
    dumpdiff.load(tmp_path / "a.npy")
    faulthandler.disable()
    faulthandler.enable(sys.__stderr__)

    def cut_short(size):
        os.truncate(tmp_path / "a.npy", 4096)
        return np.empty(size, np.uint8)

    with pytest.raises(ValueError, match="a.npy"):
        dumpdiff._native.load(bytes(tmp_path / "a.npy"), None, None, None, ["float32"], cut_short)


def read_with_pandas(path):
    return pd.read_csv(io.BytesIO(subprocess.check_output(["zstd", "-dc", path]))).to_dict("list")


def read_with_polars(path):
    polars = pytest.importorskip("polars")
    # It takes func_hash for int64 unless one of the first 100 is larger.
    return polars.read_csv(path, schema_overrides={"func_hash": polars.String}).to_dict(as_series=False)


def read_with_duckdb(path):
    table = pytest.importorskip("duckdb").read_csv(str(path))
    return dict(zip(table.columns, map(list, zip(*table.fetchall()))))


@pytest.mark.parametrize("read", [read_with_pandas, read_with_polars, read_with_duckdb])
def test_results_load_in_data_frames_and_lose_no_digit(tmp_path, read):
    torch.save({**{f"x{n}": ONE for n in range(150)}, "last": ONE}, tmp_path / "g.pt")
    torch.save({**{f"x{n}": ONE for n in range(150)}, "last": torch.tensor([1, 1.25])}, tmp_path / "t.pt")
    dumpdiff.diff(tmp_path / "g.pt", tmp_path / "t.pt", out=tmp_path / "out")
    assert read(tmp_path / "out/results.csv.zst")["max_abs"] == [0] * 150 + [0.25]
    subprocess.run([os.environ["DUMPDIFF"], "demo", tmp_path / "run"], check=True)
    rows = dumpdiff.verify(tmp_path / "run", out=tmp_path / "out").rows
    kernels = {kernel for kernel in read(tmp_path / "out/results.csv.zst")["kernel"] if isinstance(kernel, str)}
    assert kernels == {"k" + row["func_hash"] for row in rows if row["func_hash"]} != set()

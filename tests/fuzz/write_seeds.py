"""Writes small sound inputs for each fuzz target: write_seeds.py PROGRAM CORPUS"""

import io
import json
import struct
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import torch

FIXTURES = Path(__file__).parents[1] / "fixtures"
INDEX = "verify_graph_data_metainfo.csv"
VALUES = np.arange(12, dtype=np.float32).reshape(3, 4)
RULES = b"""\
[[rule]]
id = "a"
symbol = "s*"
kernel = "12"
equal_inf = true
rtol = 1e-3
[[rule]]
opcode = ["EXP", "SQRT"]
dtype = "float16"
rule = "ulp"
ulp = 2
[[waiver]]
name = "layer3/*"
reason = "known"
expires = 2027-03-31
"""
CASE = b'{"B": 1, "N1": 1, "N2": 1, "S1": 2, "S2": 2, "D": 2, "Dtype": "bf16", "layout_q": "BNSD", "mask_mode": 0}'
PAGED_CASE = (b'{"B": 2, "N1": 2, "S1": 1, "D": 4, "DV": 2, "layout_kv": "PA_BNBD", "block_size": 2, "scale": 0.5, '
              b'"seqused_kv": [3, 1], "block_table": [[0, 1], [2, 3]], "q_range": [-1, 1]}')
PACKED_CASE = (b'{"N1": 2, "D": 4, "layout_q": "TND", "cu_seqlens_q": [0, 2, 3], "cu_seqlens_kv": [0, 3, 5], '
               b'"mask_mode": 4, "win_left": 1, "win_right": 0, "seqused_q": [1, 1]}')


def saved(save):
    file = io.BytesIO()
    save(file)
    return file.getvalue()


def npy(array):
    return saved(lambda file: np.save(file, array))


def packed(files):
    """The form that UnpackFiles reads."""
    return b"".join(b"\n@@ %s\n%s" % (name.encode(), content) for name, content in files.items())


def with_header(header, payload):
    header = header if isinstance(header, bytes) else json.dumps(header).encode()
    return struct.pack("<Q", len(header)) + header + payload


def unpacked(name):
    with tarfile.open(FIXTURES / f"pypto/{name}.tar.gz") as archive:
        return {member.name.removeprefix("./"): archive.extractfile(member).read() for member in archive
                if member.isfile() and member.name.startswith("./run/")}


def part_of_run(run, callop):
    """One call-op's dumps, with its rows of the index and their goldens."""
    index = next(name for name in run if name.endswith(INDEX))
    header, *rows = run[index].splitlines(keepends=True)
    rows = [row for row in rows if f",{callop},".encode() in row or b"tensor_Outcast" in row][:12]
    text = header + b"".join(rows)
    return {index: text} | {name: content for name, content in run.items() if len(content) < 4096 and (
        f"_{callop}_" in name or name.endswith(".data") and Path(name).name.encode() in text)}


def part_of_passes(run):
    """The first rows of each phase."""
    header, *rows = run[f"run/verify/{INDEX}"].splitlines(keepends=True)
    phases = {}
    for row in rows:
        phases.setdefault(row.split(b",")[1], []).append(row)
    text = header + b"".join(row for rows in phases.values() for row in rows[:3])
    return {f"run/verify/{INDEX}": text} | {name: content for name, content in run.items()
                                            if name.endswith(".data") and Path(name).name.encode() in text}


def quirky_demo(program):
    """One step of a simulated run with an early read, with the tensors of a few of its tasks."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([program, "demo", "run", "--size", "tiny", "--steps", "1", "--quirks", "--fault",
                        "read_early:gelu0:0:0"], cwd=folder, check=True, stdout=subprocess.DEVNULL)
        run = {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
    run["run/program.json"] = json.dumps(json.loads(run["run/program.json"]), separators=(",", ":")).encode()
    return {name: content for name, content in run.items() if not name.endswith((".data", ".tdump"))
            or any(f"{mark}{callop}{mark}" in name for mark in "_~" for callop in (10004, 10008, 10012, 10013))}


def pypto_seeds(program):
    demo = quirky_demo(program)
    runs = [unpacked(name) for name in ("network-g2", "network-g4", "types-g2")]
    dumps = [(Path(name).name, content) for run in runs for name, content in run.items() if name.endswith(".tdump")]
    indexes = [content.splitlines(keepends=True) for run in runs for name, content in run.items() if INDEX in name]
    indexes = [b"".join(lines[:4] + lines[-2:]) for lines in indexes]
    return {
        "dump": [content for _, content in dumps[::6] if len(content) < 4096],
        "names": [dumps[0][0].encode(), b"MatMul.fc1.5.7.1700000000", b"[16, 64]", b"2x3", b"(2,)", b"FP16", b"-1e5"],
        "loops": [b"loop_idx_0=0@s1=-3"],
        "csv": [b'a;"b;""c""";=1', b"'-1,\xff\n"],
        "index": indexes + [b"\xef\xbb\xbf" + indexes[1].replace(b",", b";").replace(b"\n", b"\r\n")],
        "profile": [b'[{"blockIdx": 24, "tasks": [{"taskId": 1, "seqNo": 0, "execStart": 5, "execEnd": 9}]}]'],
        "verify": [packed(part_of_run(run, callop)) for run in runs[:2] for callop in (10000, 10004, 10009)]
        + [packed(demo)],
        "program": [demo["run/program.json"]],
        "task_graph": [demo["run/dyn_topo.txt"]],
        "checks": [b"B>PHASE_NAME,PATH_FUNC:func_magicname,PATH_FUNC:funcmagic,LOOP_INFO,AB>RESULT\n"
                   b"Pass_37_CodegenPreproc,p,3,i=1,EXCEPTION\nPass_05_ExpandFunction,p,3,,FAIL\n"],
        "passes": [packed(part_of_passes(unpacked("passes-g4")))],
    }


def protobuf(*fields):
    """Each field is a number with a small integer or with short bytes."""
    return b"".join(bytes([number << 3, value] if isinstance(value, int) else [number << 3 | 2, len(value), *value])
                    for number, value in fields)


def tensor_file_seeds():
    arrays = [VALUES, VALUES.T.astype(">f2"), VALUES.astype(np.complex64), np.array(True), np.zeros((0, 2), np.int64)]
    tensor = torch.from_numpy(VALUES)
    objects = [tensor, {"a": [tensor.T.bfloat16(), tensor[1:, ::2]], 3: (torch.nn.Parameter(tensor), 1.5, None)},
               torch.nn.Linear(2, 1).state_dict(), tensor.to_sparse()]

    def pickles(zipped):
        return [saved(lambda file: torch.save(item, file, _use_new_zipfile_serialization=zipped, pickle_protocol=level))
                for item in objects for level in (2, 4)]

    plain = protobuf((1, 1), (2, 2), (3, protobuf((1, 3), (1, 4))), (5, 48))
    fractal = protobuf((1, 1), (2, 29), (3, protobuf((1, bytes([2, 1, 3, 2])))), (6, 48), (7, protobuf((1, b"\2\3"))))
    operand = {"data_type": 1, "format": 2, "shape": {"dim": [3, 4]}, "size": 48}
    return {
        "npy": [npy(array) for array in arrays],
        "npz": [saved(lambda file: save(file, *arrays[:2])) for save in (np.savez, np.savez_compressed)],
        "pickle": pickles(False),
        "torch": pickles(True),
        "safetensors": [with_header({"__metadata__": {"k": "v"},
                                     "a": {"dtype": "F32", "shape": [2, 4], "data_offsets": [0, 32]},
                                     "b": {"dtype": "BF16", "shape": [8], "data_offsets": [32, 48]}},
                                    VALUES.tobytes())],
        "text": [b"# shape: 2x2  total: 4\n1.5\n-2e3\nnan\ninf\n", b"a,b\r\n1,2\r\n3,4\r\n", "1;2\n".encode("utf-16")],
        "cann": [with_header(protobuf((1, b"2.0"), (2, 9), (3, fractal), (4, plain), (6, b"op")), VALUES.tobytes() * 2),
                 with_header({"version": "2.0", "input": [operand], "output": [operand]}, VALUES.tobytes() * 2)],
        "msprobe": [MSPROBE],
        "tuning": [path.read_bytes() for path in FIXTURES.glob("tuning-cache/*.cache")],
    }


MSPROBE = json.dumps({"task": "tensor", "level": "L1", "dump_data_dir": None, "data": {"Tensor.add.0.forward": {
    "input_args": [None, {"type": "int", "value": 1}],
    "output": [{"type": "torch.Tensor", "dtype": "torch.float32", "shape": [3, 4], "Max": float("nan"),
                "data_name": "Tensor.add.0.forward.output.0.npy"}]}}}).encode()
PAIRS = {"golden/a.npy": npy(VALUES), "tested/a.npy": npy(VALUES * 2),
         "golden/b.txt": b"1\n2\n", "tested/b.txt": b"1\n2\n"}


def results(program, files, as_text, *arguments):
    """What a command writes for those files, with one of the compressed files as text."""
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(content)
        subprocess.run([program, *arguments, "--quiet"], cwd=folder)
        out = Path(folder, "dumpdiff-out")
        return {path.name: subprocess.check_output(["zstd", "-dc", path]) if path.name == as_text else path.read_bytes()
                for path in (*out.glob("*.zst"), out / "summary.json", out / "history.dumpdiff")}


def below(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


def command_seeds(program):
    text = b"# shape: 1x1x2x2  total: 4\n1\n2\n3\n%d\n"
    case = {f"{side}_out.txt": text % last for side, last in (("cpu", 4), ("gpu", 4), ("npu", 5))}
    case |= {f"{name}.txt": text % 4 for name in "qkv"} | {"case.json": CASE}
    cases = below("root/a/case", case) | below("root/b/case", case)
    shards = [results(program, cases, "runs.jsonl.zst", "sweep", "root", "--shard", f"{shard}/2") for shard in (0, 1)]
    earlier = results(program, PAIRS, "results.csv.zst", "diff", "golden", "tested")
    dumped = {"dump.json": MSPROBE, "dump_tensor_data/Tensor.add.0.forward.output.0.npy": npy(VALUES)}
    return {
        "backend": [rb"""npu=python3 'a b' "c\"d" e\ f"""],
        "case_json": [CASE, PAGED_CASE, PACKED_CASE],
        "case_toml": [b'[a]\nN1 = 8\nN2 = [8, 2]\nS1 = 4\nD = [2, 4]\nDtype = "bf16"\nseqused_kv = [[3, 1], [2, 2]]\n'],
        "cases": [packed(below("cases/a", case)),
                  packed(below("cases/a", {name: case[name] for name in case if name != "cpu_out.txt"}))],
        "diff": [packed(PAIRS), packed(below("golden", dumped) | below("tested", dumped))],
        "rules": [RULES],
        "baseline": [packed(PAIRS | below("earlier", earlier | {"summary.json": summary}))
                     for summary in (earlier["summary.json"], earlier["summary.json"].replace(b"_digest", b""))],
        "history": [b"1\trun\trun\t1\t2\t3\n1\tdate\t0\t1\t0\n2\tdate\t0\t1\t0\n~a\nb\nc\n"
                    + b"~2\n\x02\x04abcdefghscaled\tdate\t1\t2\t0\t1\t2\t0\t1\t0\n" * 2],
        "merge": [packed(below("shard0", shards[0]) | below("shard1", shards[1]))],
        "zstd": [subprocess.check_output(["zstd", "-c"], input=b"a,b\n" * 40) * 2],
    }


def saved_file_seeds():
    with tarfile.open(FIXTURES / "saved-files.tar.gz") as archive:
        files = {member.name: archive.extractfile(member).read() for member in archive if member.isfile()}

    def inside(*folders):
        return [packed({name.removeprefix(folder + "/"): content for name, content in files.items()
                        if name.startswith(folder + "/")}) for folder in folders]

    def unzipped(save):
        """The old format has no checksums or offsets that a mutation of the pickle would have to keep."""
        with zipfile.ZipFile(io.BytesIO(save)) as members:
            pickled = members.read(next(name for name in members.namelist() if name.endswith("data.pkl")))
        return files["appended_legacy_equal/golden.pt"][:15] + b"N.N." + pickled + b"]."

    saves = [content for name, content in files.items() if name.endswith("equal/tested.pt")]
    recordings = inside("statistics_differs", "checksum_differs", "gradient_order", "debug_level_differs")
    return {
        "torch": saves,
        "pickle": [unzipped(save) if save.startswith(b"PK") and save.count(b"PK\5\6") == 1 else save for save in saves],
        "cann": [content for name, content in files.items() if name.startswith("cann_n")],
        "names": [files["cann_mapping_equal/golden/mapping.csv"], b"Add.a.1.1781000000000400.FFTSPLUS.3.1.0"],
        "checkpoint": inside("distcp_equal/tested", "distcp_resharded_equal/tested"),
        "shards": inside("shards_equal/tested"),
        "saved_case": inside("saved_golden_equal"),
        "diff": recordings + inside("cann_mapping_equal", "cann_time_folder_equal"),
        "growth": recordings + [packed({f"{side}/{rank}a.npz": saved(lambda file: np.savez(
            file, **{"m.input.0": part, "m.output.0": part * (1 + len(rank))}))
            for side, rank, part in (("golden", "", VALUES), ("tested", "rank0/", VALUES[:1]),
                                     ("tested", "rank1/", VALUES[1:]))})],
    }


if __name__ == "__main__":
    groups = pypto_seeds(sys.argv[1]), tensor_file_seeds(), command_seeds(sys.argv[1]), saved_file_seeds()
    for target in set().union(*groups):
        Path(sys.argv[2], target).mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(seed for group in groups for seed in group.get(target, [])):
            Path(sys.argv[2], target, f"seed-{number}").write_bytes(seed)

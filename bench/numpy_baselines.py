"""The two baselines of verify_speed.py. They are told which files to pair, which dumpdiff has to find out."""

import csv
import struct
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

STORAGE = {"FP16": "<f2", "BF16": "<u2", "FP32": "<f4"}
HEADER_BYTES = {b"\x01\x00\x30\x03": 816}
Check = Callable[[NDArray[Any], NDArray[Any], float], bool]


@dataclass
class Pair:
    dump: Path
    golden: Path
    dtype: str


def time_and_operand(dump: Path) -> tuple[int, str]:
    fields = dump.name.split("_")
    return int(fields[6]), fields[-1]


def pairs_of(run: Path) -> list[Pair]:
    """For simulated runs, whose index lists the operands in the order of their dumps, and whose tiles are whole."""
    index = next(run.glob("verify*/verify_graph_data_metainfo.csv"))
    goldens = []
    with index.open(newline="") as lines:
        for row in csv.DictReader(lines):
            if row[":opcode"] in ("COPY_IN", "COPY_OUT"):
                source = row.get("INPUT:FILENAMES") or row.get("INPUT_FILENAMES") or ""
                name = row["FILENAME"] if row[":opcode"] == "COPY_IN" else source
                goldens.append((index.parent / row["PHASE_NAME"] / name, row[":datatype"]))
    dumps = sorted(run.glob("dump_tensor*/*/*.tdump"), key=time_and_operand)
    return [Pair(dump, *golden) for dump, golden in zip(dumps, goldens, strict=True)]


def values_of(payload: bytes, dtype: str, offset: int) -> NDArray[Any]:
    stored = np.frombuffer(payload, STORAGE[dtype], offset=offset)
    return (stored.astype(np.uint32) << 16).view(np.float32) if dtype == "BF16" else stored


def pypto_rule(golden: NDArray[Any], tested: NDArray[Any], tolerance: float) -> bool:
    """The verdict alone, without the statistics that dumpdiff also writes."""
    golden, tested = golden.astype(np.float64), tested.astype(np.float64)
    error, size = np.abs(tested - golden), np.abs(golden) + np.abs(tested)
    allowed = size * tolerance / 2 + tolerance
    counted = int(np.count_nonzero(size))
    budget = int(counted * tolerance) or min(16, int(counted ** 0.5) // 2)
    return bool(np.count_nonzero(error > allowed) <= budget and (error <= 128 * allowed).all())


def assert_allclose(golden: NDArray[Any], tested: NDArray[Any], tolerance: float) -> bool:
    try:
        np.testing.assert_allclose(tested, golden, rtol=tolerance, atol=tolerance)
    except AssertionError:
        return False
    return True


def count_failures(pairs: list[Pair], check: Check) -> int:
    failures = 0
    for pair in pairs:
        dump = pair.dump.read_bytes()
        header = HEADER_BYTES.get(dump[:4]) or struct.unpack_from("<I", dump)[0]
        failures += not check(values_of(pair.golden.read_bytes(), pair.dtype, 0), values_of(dump, pair.dtype, header),
                              1e-3 if pair.dtype == "FP32" else 1e-2)
    return failures

"""Times `dumpdiff diff` against NumPy on the same files, and measures its memory on large and on many files."""

import argparse
import importlib
import json
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from measure import Measured, Words, in_turns, measure

MIB = 1 << 20


def diff(program: str, folder: Path, golden: str, tested: str, status: int) -> Measured:
    return measure([program, "diff", golden, tested, "--quiet"], (status,), folder)


def report_ratio(case: str, theirs: Callable[[], object], ours: Callable[[], float], repeats: int) -> None:
    def timed() -> float:
        start = time.perf_counter()
        theirs()
        return time.perf_counter() - start

    numpy_time, our_time = (statistics.median(times) for times in zip(*[(timed(), ours()) for _ in range(repeats)]))
    print(f"{case}: NumPy {numpy_time:.2f} s, dumpdiff {our_time:.3f} s, ratio {numpy_time / our_time:.1f}")


def npy_speed(program: str, folder: Path, scale: float, repeats: int) -> None:
    golden = np.random.default_rng(0).standard_normal(int(256 * MIB * scale), np.float32)
    np.save(folder / "g.npy", golden)
    golden *= np.float32(1 + 2e-7)
    np.save(folder / "t.npy", golden)
    case = f"two float32 .npy files of {golden.nbytes / MIB:.0f} MiB, against load and assert_allclose"
    del golden
    os.sync()
    report_ratio(case, lambda: np.testing.assert_allclose(np.load(folder / "t.npy"), np.load(folder / "g.npy"),
                                                          rtol=1.3e-6, atol=1e-5),
                 lambda: diff(program, folder, "g.npy", "t.npy", 0).seconds, repeats)


def beside_numba(program: str, folder: Path, scale: float, repeats: int) -> tuple[float, float]:
    """The peer is one fused, parallel loop over the mapped files. Neither its start nor its compilation is timed.

    Returns the two ratios that it prints.
    """
    numba = importlib.import_module("numba")

    def fused(golden: Any, tested: Any) -> tuple[int, float, float]:
        wrong, largest, total = 0, 0.0, 0.0
        for i in numba.prange(golden.size):
            error = abs(tested[i] - golden[i])
            wrong += error > 1e-5 + 1.3e-6 * abs(golden[i])
            largest = max(largest, error)
            total += error
        return wrong, largest, total

    loop = numba.njit(parallel=True, fastmath=True)(fused)

    def peer() -> float:
        start = time.perf_counter()
        loop(*(np.load(folder / name, mmap_mode="r").ravel() for name in ("g.npy", "t.npy")))
        return time.perf_counter() - start

    values = np.random.default_rng(0).standard_normal((int(16384 * scale), 8192), np.float32)
    np.save(folder / "g.npy", values)
    values *= np.float32(1 + 2e-7)
    np.save(folder / "t.npy", values)
    np.save(folder / "f.npy", np.asfortranarray(values))
    os.sync()
    rounds = [(peer(), *(diff(program, folder, "g.npy", tested, 0).seconds for tested in ("t.npy", "f.npy")))
              for _ in range(repeats + 1)]
    theirs, plain, fortran = (statistics.median(times) for times in zip(*rounds[1:]))
    print(f"two float32 .npy files of {values.nbytes / MIB:.0f} MiB: numba {theirs:.3f} s, dumpdiff {plain:.3f} s, "
          f"{plain / theirs:.2f} times as long; one side in Fortran order {fortran / plain:.2f} times a plain one")
    return plain / theirs, fortran / plain


def text_speed(program: str, folder: Path, scale: float, repeats: int) -> None:
    block = "".join(f"{value:.8f}\n" for value in np.random.default_rng(0).standard_normal(1 << 16))
    blocks = max(1, int(128 * scale))
    for name in "g.txt", "t.txt":
        (folder / name).write_text(f"# shape: {blocks}x{1 << 16}  total: {blocks << 16}\n" + block * blocks)
    report_ratio(f"two text tensors of {blocks << 16:,} values, against loadtxt alone",
                 lambda: [np.loadtxt(folder / name, np.float32) for name in ("g.txt", "t.txt")],
                 lambda: diff(program, folder, "g.txt", "t.txt", 0).seconds, repeats)


def memory(program: str, folder: Path, scale: float, _repeats: int) -> None:
    open_memmap: Callable[..., np.memmap[Any, Any]] = np.lib.format.open_memmap
    shape = (int(16384 * scale), 32768)
    open_memmap(folder / "g.npy", "w+", "<i4", shape)
    for case, dtype, fortran in ("plain", "<i4", False), ("Fortran-order", "<i4", True), ("big-endian", ">i4", False):
        tested = open_memmap(folder / "t.npy", "w+", dtype, shape, fortran)
        tested[-1, -1] = 1
        tested.flush()
        run = diff(program, folder, "g.npy", "t.npy", 1)
        print(f"{tested.nbytes / MIB:.0f} MiB of {case} int32, the last element wrong: {run}")


def one_huge_pair(program: str, folder: Path, scale: float, repeats: int) -> None:
    block = np.random.default_rng(0).standard_normal(16 * MIB, np.float32)
    blocks = max(1, int(64 * scale))
    for name, values in ("g.bin", block), ("t.bin", block * np.float32(1 + 2e-7)):
        with open(folder / name, "wb") as file:
            for _ in range(blocks):
                values.tofile(file)
    os.sync()
    job: Words = [program, "diff", folder / "g.bin", folder / "t.bin", "--dtype", "float32", "--out", folder / "out"]
    one, every = in_turns([[*job, "--threads", "1"], job], repeats)
    print(f"one pair of {blocks * block.nbytes / MIB:.0f} MiB each: {every}, "
          f"{one.seconds / every.seconds:.2f} times as fast as on one thread")


def many_files(program: str, folder: Path, scale: float, _repeats: int) -> None:
    count = int(200_000 * scale)
    (folder / "g").mkdir()
    for number in range(count):
        if number % 50_000 == 0:  # file systems limit the links to one file
            original = folder / f"{number}.npy"
            np.save(original, np.arange(16, dtype=np.float32))
        os.link(original, folder / f"g/tensor_{number}.npy")
    run = diff(program, folder, "g", "g", 0)
    print(f"{count:,} files on each side with 256 descriptors: {run}")


def recording(program: str, folder: Path, scale: float, repeats: int) -> None:
    """10,000 tensors of a float32 port with one fault, under names that make them a recording and under others."""
    count, golden = int(10_000 * scale), np.random.default_rng(0).standard_normal((210, 512), np.float32)
    right = golden * np.random.default_rng(1).normal(1, 1e-7, golden.shape).astype(np.float32)
    for side in "g", "t":
        with open(folder / f"{side}.data", "wb") as data:
            data.seek(2 * MIB)
            for number in range(count):
                (golden if side == "g" else right * np.float32(1.1 if number >= count - 9 else 1)).tofile(data)

    def name_tensors(ends: tuple[str, str]) -> None:
        header = json.dumps({f"layer{number // 2}.{ends[number % 2]}.0": {
            "dtype": "F32", "shape": golden.shape,
            "data_offsets": [number * golden.nbytes, (number + 1) * golden.nbytes]}
            for number in range(count)}).encode().ljust(2 * MIB - 8)
        for side in "g", "t":
            with open(folder / f"{side}.data", "r+b") as data:
                data.write(len(header).to_bytes(8, "little") + header)

    def once(ends: tuple[str, str], *flags: str) -> Measured:
        name_tensors(ends)
        return measure([program, "diff", "g.data", "t.data", "--quiet", *flags], (1,), folder)

    os.sync()
    rounds = [(once(("a", "b")), once(("input", "output"), "--rule", "growth")) for _ in range(repeats + 1)][1:]
    plain, by_growth = (statistics.median(run.seconds for run in runs) for runs in zip(*rounds))
    print(f"a recording of {count:,} tensors and {count * golden.nbytes / MIB:.0f} MiB a side: "
          f"growth takes {by_growth:.2f} s, "
          f"{by_growth / plain:.2f} times a plain diff, in {max(run.mib for _, run in rounds):.0f} MiB")


def main() -> None:
    cases = {"npy": npy_speed, "numba": beside_numba, "text": text_speed, "memory": memory, "huge": one_huge_pair,
             "files": many_files, "recording": recording}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the dumpdiff executable")
    parser.add_argument("--case", action="append", choices=cases, help="default: all")
    parser.add_argument("--scale", type=float, default=1, help="of the sizes; at 1, NumPy needs about 8 GiB of memory")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    print(f"NumPy {np.__version__}, {len(os.sched_getaffinity(0))} cores, warm cache, median of {arguments.repeats}")
    for case in arguments.case or cases:
        with tempfile.TemporaryDirectory() as folder:
            cases[case](str(arguments.program.resolve()), Path(folder), arguments.scale, arguments.repeats)


if __name__ == "__main__":
    main()

"""Prints the end-to-end figures of docs/performance.md: dumpdiff beside a read floor, NumPy and numba."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import diff_speed
import growth
import numpy_baselines
from measure import Measured, Words, evict, in_turns, measure

WORKLOADS = "small-tiles", "nightly", "large-tiles"
TWO_FAULTS = "--fault", "scaled:matmul0:1:1", "--fault", "zero_tail:gelu1:2,3"
WAITING_THREADS = 32  # of a floor that has to wait for files


class Bench:
    def __init__(self, build: Path, folder: Path, repeats: int) -> None:
        self.program, self.floor_program = build / "dumpdiff", build / "bench_read_floor"
        self.build, self.slow_files = build, build / "libslow_files.so"
        self.folder, self.out, self.repeats = folder, folder / "out", repeats
        self.threads = len(os.sched_getaffinity(0))
        self.targets: list[str] = []
        self.peak_mib = 0.0  # of the jobs that are timed beside a floor

    def aim(self, title: str, figure: float, most: float) -> None:
        self.targets.append(f"| {title} | {figure:.2f} | {most:g} | {'met' if figure <= most else 'missed'} |")

    def run(self, name: str, size: str, *flags: str) -> Path:
        """The folder `name`, which is written with `dumpdiff demo` unless it is there."""
        path = self.folder / name
        if not path.exists():
            subprocess.run([self.program, "demo", path, "--size", size, "--clean", *flags], check=True,
                           stdout=subprocess.DEVNULL)
            os.sync()
        return path

    def job(self, command: str, path: Path, *flags: str) -> Words:
        return [self.program, command, path, "--out", self.out, "--quiet", *flags]

    def faulty(self, size: str) -> Path:
        return self.run(f"{size}-faults", size, *TWO_FAULTS)

    def beside_floor(self, path: Path, command: str = "verify", threads: int = 0) -> tuple[float, Measured]:
        """The floor is the faster of reading and mapping."""
        floors: list[Words] = [[self.floor_program, mode, str(threads or self.threads), path]
                               for mode in ("read", "mmap")]
        flags = ("--threads", str(threads)) if threads else ()
        read, mapped, ours = in_turns([*floors, self.job(command, path, *flags)], self.repeats)
        return min(read.seconds, mapped.seconds), ours

    def beside_waiting_floor(self, path: Path, prefix: Words = (), cold: bool = False) -> tuple[float, Measured]:
        commands: list[Words] = [[*prefix, self.floor_program, "read", str(WAITING_THREADS), path],
                                 [*prefix, *self.job("verify", path)]]
        floor, ours = in_turns(commands, min(self.repeats, 5), lambda: evict(path) if cold else None)
        return floor.seconds, ours

    def line(self, title: str, most: float, floor: float, ours: Measured) -> None:
        cells = title, f"{floor:.3f} s", f"{ours.seconds:.3f} s", f"{ours.seconds / floor:.2f}", f"{ours.mib:.0f} MiB"
        print("|", " | ".join(cells), "|", flush=True)
        self.aim(f"{title}, times the floor", ours.seconds / floor, most)
        self.peak_mib = max(self.peak_mib, ours.mib)

    def warm(self) -> None:
        for size in WORKLOADS:
            self.line(f"{size}, warm", 1.5, *self.beside_floor(self.faulty(size)))

    def cold(self) -> None:
        for size in WORKLOADS:
            self.line(f"{size}, cold", 1.3, *self.beside_waiting_floor(self.faulty(size), cold=True))

    def network(self) -> None:
        delayed = ["/usr/bin/env", f"LD_PRELOAD={self.slow_files}", "SLOW_FILES_CALLS=open,read",
                   "SLOW_FILES_MICROSECONDS=1000"]
        self.line("small-tiles, 1 ms for each call", 1.3,
                  *self.beside_waiting_floor(self.faulty("small-tiles"), delayed))

    def numpy(self) -> None:
        for size in WORKLOADS:
            path = self.run(size, size)
            ours, = in_turns([self.job("verify", path)], self.repeats)
            pairs = numpy_baselines.pairs_of(path)
            for check in numpy_baselines.pypto_rule, numpy_baselines.assert_allclose:
                start = time.perf_counter()
                failures = numpy_baselines.count_failures(pairs, check)
                seconds = time.perf_counter() - start
                if check is numpy_baselines.pypto_rule and failures > 0:
                    raise SystemExit(f"the NumPy rule fails {failures} tiles of the clean run {path}")
                print(f"{size}, NumPy's {check.__name__}: {seconds:.2f} s, "
                      f"{seconds / ours.seconds:.1f} times dumpdiff's")

    def faults(self) -> None:
        runs = self.run("nightly", "nightly"), self.run("nightly-failing", "nightly", "--fault", "scaled:*")
        clean, failing = in_turns([self.job("verify", run) for run in runs], self.repeats)
        print(f"nightly with every stage faulty: {failing.seconds / clean.seconds:.2f} times the clean run's "
              f"{clean.seconds:.3f} s, {failing.mib:.0f} MiB")

    def diff(self) -> None:
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            to_numba, to_plain = diff_speed.beside_numba(str(self.program), Path(folder), 1, self.repeats)
        self.aim("diff, times numba", to_numba, 1)
        self.aim("diff of a side in Fortran order, times a plain one", to_plain, 2)

    def threading(self) -> None:
        path = self.faulty("nightly")
        (floor_one, one), (floor_all, many) = self.beside_floor(path, threads=1), self.beside_floor(path)
        print(f"nightly on {self.threads} threads against 1: dumpdiff {one.seconds / many.seconds:.2f} times as fast, "
              f"the floor {floor_one / floor_all:.2f}")
        for threads in "16", "192":
            peak = measure(self.job("verify", path, "--threads", threads), (1,)).mib
            print(f"nightly with --threads {threads}: {peak:.0f} MiB")
        timings = []
        for _ in range(self.repeats):
            subprocess.run(self.job("verify", path, "--stats"), check=False, stdout=subprocess.DEVNULL)
            timings.append(json.loads((self.out / "summary.json").read_text())["timing"])

        def share_of(*stages: str) -> float:
            return float(statistics.median(sum(timing["stages"][stage] for stage in stages) / timing["cpu_seconds"]
                                           for timing in timings))

        share = statistics.median(timing["one_thread_seconds"] / timing["cpu_seconds"] for timing in timings)
        print(f"stages on one thread: {share:.1%} of the CPU time")
        self.aim("listing, linking, ordering and finishing, % of the CPU time",
                 100 * share_of("list", "link_index", "order", "finish_run"), 2)
        for stage in timings[0]["stages"]:
            print(f"  {stage}: {share_of(stage):.2%}")

    def growth(self) -> None:
        runs = self.run("small-tiles", "small-tiles"), self.run("small-tiles-x10", "small-tiles", "--steps", "800")
        small, large = in_turns([self.job("verify", run) for run in runs], self.repeats)
        print(f"10 times small-tiles: {large.seconds / small.seconds:.1f} times the time, {large.mib:.0f} MiB, "
              f"{(large.mib - small.mib) * 2**20 / (9 * 14080):.0f} bytes for each further dump")
        self.aim("4 times the input in the worst shape, times the time",
                 growth.largest_growth(self.build, self.folder, min(self.repeats, 5)), 6)
        row, cause = growth.bytes_of_failing_row_and_cause(self.build, self.folder)
        self.aim("a failing row, KB", row / 1000, 1)
        self.aim("a cause, KB", cause / 1000, 3)

    def sweep(self) -> None:
        root = self.folder / "sweep"
        if not root.exists():
            for number in range(1000):
                shutil.copytree(self.run("tiny", "tiny"), root / f"task{number}")
            os.sync()
        self.line("sweep of 1,000 tiny runs", 1.7, *self.beside_floor(root, "sweep"))


def main() -> None:
    parts = "warm", "cold", "network", "faults", "threading", "growth", "sweep", "diff", "numpy"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=parts, action="append", help="default: all, which takes 15 GB of disk")
    parser.add_argument("--build", type=Path, default=Path("build"), help="built with -DDUMPDIFF_BENCHMARKS=ON")
    parser.add_argument("--folder", type=Path, help="keeps the runs; one that is there already is used as it is")
    parser.add_argument("--repeats", type=int, default=9)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.build.resolve(), arguments.folder or Path(scratch), arguments.repeats)
        for part in arguments.part or parts:
            getattr(bench, part)()
    if bench.peak_mib > 0:
        bench.aim("peak memory, MiB", bench.peak_mib, 200)
    print("\n| Target | Measured | At most | |", *bench.targets, sep="\n")


if __name__ == "__main__":
    main()

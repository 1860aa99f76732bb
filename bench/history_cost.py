#!/usr/bin/env python3
"""What thirty nights of history add to a sweep, in time and in bytes: history_cost.py DUMPDIFF FOLDER"""
import argparse
import random
import shutil
import subprocess
from pathlib import Path

from measure import in_turns, measure

DUMPS_IN_A_STEP = 44
NIGHTS = 30


def write_night(program: str, root: Path, night: int, runs: int, steps: int) -> None:
    """The runs are links to one, in which the lowest bit of some values differs from night to night."""
    shutil.rmtree(root, ignore_errors=True)
    first = root / "0"
    subprocess.run([program, "demo", first, "--size", "tiny", "--steps", str(steps), "--night", str(night), "--clean",
                    "--fault", "scaled:matmul0:1:1"], check=True, stdout=subprocess.DEVNULL)
    noise = random.Random(night)
    for dump in first.glob("dump_tensor*/*/*_output0.tdump"):
        content = bytearray(dump.read_bytes())
        for _ in range(32):
            content[-4 * noise.randrange(1, 128)] ^= 1
        dump.write_bytes(content)
    for run in range(1, runs):
        (root / str(run)).symlink_to(first.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("folder", type=Path, help="for the runs and results; it is filled and left")
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--dumps", type=int, default=176000, help="in all runs")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--other", help="another build, to be timed without a baseline too")
    options = parser.parse_args()
    root, history, out = (options.folder / name for name in ("night", "history", "out"))
    steps = options.dumps // options.runs // DUMPS_IN_A_STEP
    shutil.rmtree(history, ignore_errors=True)
    for night in range(NIGHTS + 1):
        write_night(options.program, root, night, options.runs, steps)
        if night < NIGHTS:
            measure([options.program, "sweep", root, "--out", history, "--baseline", history, "--quiet"], (0, 1))
    commands = {"without a baseline": [options.program], "with 30 nights": [options.program, "--baseline", history]}
    if options.other:
        commands = {"the other build": [options.other], **commands}
    results = in_turns([[program, "sweep", root, "--out", out, "--quiet", *flags]
                        for program, *flags in commands.values()], options.rounds)
    for name, result in zip(commands, results):
        print(f"{name}: {result}, {result.seconds / results[0].seconds:.2f} times the first")
    sizes = [(out / name).stat().st_size for name in ("history.dumpdiff", "results.csv.zst")]
    print(f"history {sizes[0] / 1e6:.1f} MB, results {sizes[1] / 1e6:.1f} MB: {sizes[0] / sizes[1]:.2f} times")


if __name__ == "__main__":
    main()

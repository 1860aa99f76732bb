"""Shows that time grows in step with the input, however that is shaped, and what a failing row and a cause hold."""

import csv
import json
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from measure import Measured, Words, in_turns, measure

# Writes an input of at least that many rows into a folder, and returns the words that compare it.
Writer = Callable[[Path, int], Words]

ITEMS = 2500
ITEMS_FOR_MEMORY = 50_000
VALUES = np.ones(8, np.float32)


def write_run(build: Path, shape: str, folder: Path, items: int) -> Words:
    subprocess.run([build / "bench_awkward_runs", shape, str(items), folder / "run"], check=True)
    return ["sweep", folder / "run", "--min-coverage", "0"]


def write_two_nights(build: Path, folder: Path, items: int) -> Words:
    words = write_run(build, "a cause for each task", folder, items)
    measure([build / "dumpdiff", *words, "--out", folder / "baseline"], (1,))
    return [*words, "--baseline", folder / "baseline"]


def write_passes(folder: Path, items: int) -> Words:
    """A pass changes each tile that is written into a tensor, and so each that is read from it."""
    tiles = items // 2
    rows: list[dict[str, object]] = []
    for phase, value in ("Pass_05_ExpandFunction", 1), ("Pass_06_FoldConstants", 2):
        files = folder / "verify" / phase
        files.mkdir(parents=True)
        np.full(tiles, value, np.float32).tofile(files / "whole")
        np.full(1, value, np.float32).tofile(files / "tile")
        for number in range(2 * tiles):
            writes = number < tiles
            (files / f"{number}.data").hardlink_to(files / ("whole" if writes else "tile"))
            rows.append({"NO.": len(rows) + 1, "PHASE_NAME": phase, "PATH_FUNC:func_magicname": "main", "LOOP_INFO": "",
                         "FUNC:graphtype": "TILE_GRAPH", ":opcode": "ASSEMBLE" if writes else "VIEW",
                         ":opmagic": number, ":magic": number, ":rawmagic": 1 if writes else 2 + number,
                         ":datatype": "FP32", ":rawshape": [tiles if writes else 1], ":offset": [0],
                         ":validshape": [tiles if writes else 1], "OP_ATTR_SYM_OFFSET": [number % tiles],
                         "ROOT_CALL:opmagic": "", "ROOT_CALL:rawmagic": "", "OP_ATTR_ATOMIC": "",
                         "OP_IO_FLAG": "o0", "TIMESTAMP": len(rows), "FILENAME": f"{number}.data",
                         "INPUT:FILENAMES": "" if writes else f"{tiles - 1}.data", "INPUT:validshape": [1]})
    with open(folder / "verify/verify_graph_data_metainfo.csv", "w", newline="") as index:
        table = csv.DictWriter(index, list(rows[0]))
        table.writeheader()
        table.writerows(rows)
    return ["passes", folder]


def write_archives(folder: Path, items: int) -> Words:
    """The golden's order leads from each archive to the next."""
    archives = 20
    np.savez(folder / "golden.npz", **{f"a{i % archives}/t{i}": VALUES for i in range(items)})
    (folder / "tested").mkdir()
    for archive in range(archives):
        np.savez(folder / f"tested/a{archive}.npz", **{f"t{i}": VALUES for i in range(archive, items, archives)})
    return ["diff", folder / "golden.npz", folder / "tested"]


def write_recording(folder: Path, items: int) -> Words:
    """Each module is faulty."""
    for name, output in ("golden.npz", VALUES), ("tested.npz", 2 * VALUES):
        np.savez(folder / name, **{f"block{i}.{end}.0": values for i in range(items // 2)
                                   for end, values in (("input", VALUES), ("output", output))})
    return ["diff", folder / "golden.npz", folder / "tested.npz", "--rule", "growth"]


def write_entries(entry: str, folder: Path, items: int) -> Words:
    for name, values in ("golden.npz", VALUES), ("tested.npz", 2 * VALUES):
        np.savez(folder / name, **{f"block{i}.out": values for i in range(items)})
    (folder / "rules.toml").write_text("".join(entry.format(i) for i in range(items)))
    return ["diff", folder / "golden.npz", folder / "tested.npz", "--rules", folder / "rules.toml"]


def write_links(build: Path, folder: Path, items: int) -> Words:
    """Beside a run, folders with links to one another, which make exponentially many paths."""
    folders = [folder / f"empty{i}" for i in range(items // 500)]
    for each in folders:
        each.mkdir()
        for other in folders:
            (each / other.name).symlink_to(other)
    write_run(build, "passing", folder, items)
    return ["sweep", folder]


def writers(build: Path) -> dict[str, Writer]:
    shapes = subprocess.check_output([build / "bench_awkward_runs"], text=True).splitlines()
    waiver = '[[waiver]]\nname = "block{}.out"\nreason = "known"\nexpires = 2999-12-31\n'
    return {**{shape: partial(write_run, build, shape) for shape in shapes},
            "as many causes last night": partial(write_two_nights, build),
            "a pass changes all tiles": write_passes,
            "tensors from many archives": write_archives,
            "a recording": write_recording,
            "a rule for each tensor": partial(write_entries, '[[rule]]\nname = "block{}.out"\natol = 2\n'),
            "a pattern for each tensor": partial(write_entries, '[[rule]]\nname = "block{}.*"\natol = 2\n'),
            "a waiver for each tensor": partial(write_entries, waiver),
            "folders link to one another": partial(write_links, build)}


def measure_sizes(build: Path, scratch: Path, write: Writer, sizes: list[int], repeats: int) -> list[Measured]:
    with tempfile.TemporaryDirectory(dir=scratch) as parent:
        commands: list[Words] = []
        for items in sizes:
            folder = Path(parent, str(items))
            folder.mkdir()
            commands.append([build / "dumpdiff", *write(folder, items), "--out", f"{folder}.out", "--threads", "1",
                             "--quiet"])
        measured = in_turns(commands, repeats)
        for items, command in zip(sizes, commands):
            counts = json.loads(Path(parent, f"{items}.out/summary.json").read_text())["counts"]
            if sum(counts[verdict] for verdict in ("pass", "fail", "waived", "skip")) < items:
                raise SystemExit(f"{' '.join(map(str, command))} was quick for lack of rows: {counts}")
    return measured


def largest_growth(build: Path, scratch: Path, repeats: int) -> float:
    """How many times as long the worst shape takes when it is four times as large."""
    ratios = []
    for shape, write in writers(build).items():
        small, large = measure_sizes(build, scratch, write, [ITEMS, 4 * ITEMS], repeats)
        ratios.append(large.seconds / small.seconds)
        print(f"{shape}: {small.seconds:.3f} s, and {ratios[-1]:.1f} times that for 4 times the input", flush=True)
    return max(ratios)


def bytes_of_failing_row_and_cause(build: Path, scratch: Path) -> tuple[float, float]:
    """Each is what it adds to the peak: the row beyond a passing one, and the cause beyond its row."""
    passing, failing, causes = (measure_sizes(build, scratch, writers(build)[shape], [ITEMS_FOR_MEMORY], 1)[0].mib
                                for shape in ("passing", "one cause", "a cause for each task"))
    print(f"{ITEMS_FOR_MEMORY:,} rows: {passing:.0f} MiB if they pass, {failing:.0f} MiB if they fail for one cause, "
          f"and {causes:.0f} MiB for a cause each")
    return (failing - passing) * 2**20 / ITEMS_FOR_MEMORY, (causes - failing) * 2**20 / ITEMS_FOR_MEMORY

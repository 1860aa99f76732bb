#!/usr/bin/env python3
"""Times dumpdiff's float64 attention golden against PyTorch's, on the same cores.

dumpdiff's time is that of the whole `cases` command: it also starts, reads q, k and v, compares its golden with
PyTorch's result, which must agree, and writes its reports. PyTorch's time is that of the call alone.
Use a PyTorch 2 with a tuned BLAS: older ones have no fused CPU kernel and flatter dumpdiff.
"""

from __future__ import annotations

import argparse
import json
import math
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Callable, NamedTuple

import numpy as np
import torch


class Workload(NamedTuple):
    name: str
    batches: int
    heads: int
    key_heads: int
    queries: int
    keys: int
    size: int
    causal: bool = False


WORKLOADS = (
    Workload("plain", 1, 8, 8, 2048, 2048, 128),
    Workload("causal, grouped", 1, 8, 2, 4096, 4096, 64, causal=True),
    Workload("short", 32, 8, 8, 256, 256, 64),
    Workload("decode, grouped", 8, 32, 4, 1, 8192, 128),
)


def torch_attention(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, causal: bool) -> torch.Tensor:
    if torch.__version__ >= "2.5":
        fused = getattr(torch.nn.functional, "scaled_dot_product_attention")
        out: torch.Tensor = fused(q, k, v, is_causal=causal, enable_gqa=True)
        return out
    grouped = q.reshape(*k.shape[:2], -1, q.shape[3])
    scores = (grouped @ k.transpose(2, 3) / math.sqrt(q.shape[3])).reshape(*q.shape[:3], -1)
    if causal:
        scores.masked_fill_(torch.ones(scores.shape[2:], dtype=torch.bool).triu(1), -math.inf)
    return (scores.softmax(-1).reshape(*grouped.shape[:3], -1) @ v).reshape(q.shape)


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def measure(load: Workload, program: str, threads: int, repeats: int, folder: Path) -> tuple[float, float]:
    """The best times of dumpdiff and of PyTorch, which take turns."""
    inputs = []
    for name in "qkv":
        heads, tokens = (load.heads, load.queries) if name == "q" else (load.key_heads, load.keys)
        values = torch.randn(load.batches, heads, tokens, load.size).half()
        np.save(folder / f"{name}.npy", values.numpy())
        inputs.append(values.double())
    q, k, v = inputs
    np.save(folder / "npu_out.npy", torch_attention(q, k, v, load.causal).numpy())
    (folder / "case.json").write_text(json.dumps({"mask_mode": 3 if load.causal else 0}))
    command = [program, "cases", "--dump_dir", str(folder), "--out", str(folder / "results"), "--quiet"]
    command += ["--threads", str(threads), "--rule", "allclose", "--rtol", "0", "--atol", "1e-12"]
    ours, theirs = [], []
    for _ in range(repeats):
        ours.append(seconds_of(lambda: subprocess.run(command, check=True)))
        theirs.append(seconds_of(lambda: torch_attention(q, k, v, load.causal)))
    return min(ours), min(theirs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dumpdiff", help="the program, from a Release build")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    torch.manual_seed(0)
    print(f"PyTorch {torch.__version__}, {arguments.threads} threads, best of {arguments.repeats}")
    print(f"{'':16}{'B, N1, N2, S1, S2, D':28}{'dumpdiff':>10}{'PyTorch':>10}{'ratio':>8}")
    for load in WORKLOADS:
        with tempfile.TemporaryDirectory() as folder:
            ours, theirs = measure(load, arguments.dumpdiff, arguments.threads, arguments.repeats, Path(folder))
        sizes = ", ".join(str(size) for size in load[1:7])
        print(f"{load.name:16}{sizes:28}{ours:9.3f}s{theirs:9.3f}s{theirs / ours:7.2f}x", flush=True)


if __name__ == "__main__":
    main()

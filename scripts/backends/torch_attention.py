#!/usr/bin/env python3
"""A backend for `dumpdiff cases --case_files`: attention with PyTorch on cpu, cuda or npu.

    dumpdiff cases --case_files base.toml --backend 'npu=python3 torch_attention.py --device npu'

To test a kernel of your own, copy this file and replace `attend`.
"""

from __future__ import annotations

import argparse
import importlib
import json
import math
from pathlib import Path
from typing import Any, Mapping

import numpy as np
import torch

Case = Mapping[str, Any]

DTYPES = {
    "fp16": torch.float16,
    "float16": torch.float16,
    "bf16": torch.bfloat16,
    "bfloat16": torch.bfloat16,
    "fp32": torch.float32,
    "float32": torch.float32,
}
UNLIMITED = 2**50


def attend(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, visible: torch.Tensor, scale: float) -> torch.Tensor:
    """One sequence. q, k and v are (heads, tokens, D), and `visible` is (queries, keys)."""
    if torch.__version__ >= "2.3":
        mask = None if visible.all() else visible
        fused = getattr(torch.nn.functional, "scaled_dot_product_attention")
        out: torch.Tensor = fused(q[None], k[None], v[None], attn_mask=mask, scale=scale)[0]
        return out
    return (scores(q, k, visible, scale).softmax(-1) @ v.float()).to(q.dtype)


def scores(q: torch.Tensor, k: torch.Tensor, visible: torch.Tensor, scale: float) -> torch.Tensor:
    return (q.float() @ k.float().transpose(1, 2) * scale).masked_fill(~visible, -math.inf)


def visible_keys(case: Case, queries: int, keys: int) -> torch.Tensor:
    left, right = {
        0: (UNLIMITED, UNLIMITED),
        3: (UNLIMITED, 0),
        4: (case.get("win_left", UNLIMITED), case.get("win_right", UNLIMITED)),
    }[case.get("mask_mode", 0)]
    left, right = (UNLIMITED if window == -1 else window for window in (left, right))
    distance = torch.arange(keys)[None, :] - torch.arange(keys - queries, keys)[:, None]
    return (distance >= -left) & (distance <= right)


def gather_pages(cache: torch.Tensor, layout: str, blocks: torch.Tensor, tokens: int) -> torch.Tensor:
    """The first tokens of one sequence as (heads, tokens, D)."""
    if layout == "PA_BBND":
        cache = cache.transpose(1, 2)
    if layout == "PA_NZ":
        cache = cache.transpose(2, 3).flatten(3, 4)
    used = blocks[: math.ceil(tokens / cache.shape[2])].long()
    return cache[used].transpose(0, 1).flatten(1, 2)[:, :tokens]


def in_layout(bnsd: torch.Tensor, layout: str) -> torch.Tensor:
    bsnd = bnsd.transpose(1, 2)
    return {
        "BNSD": bnsd,
        "BSND": bsnd,
        "BSH": bsnd.flatten(2),
        "SBH": bsnd.flatten(2).transpose(0, 1),
        "TND": bsnd.flatten(0, 1),
    }[layout]


def run_case(folder: Path, name: str, device: torch.device) -> None:
    def load(stem: str) -> torch.Tensor:
        return torch.from_numpy(np.load(folder / f"{stem}.npy"))

    case = json.loads((folder / "case.json").read_text())
    dtype = DTYPES[case["Dtype"].lower()]
    layout_kv, layout_out = (case.get(key, case.get("layout_q", "BNSD")).upper() for key in ("layout_kv", "layout_out"))
    paged = layout_kv.startswith("PA_")
    q, k, v = load("q"), load("k_cache" if paged else "k"), load("v_cache" if paged else "v")
    scale = case.get("scale", 1 / math.sqrt(q.shape[3]))
    wants_lse = case.get("return_softmax_lse", 0)
    out = torch.zeros(*q.shape[:3], v.shape[2] * v.shape[4] if layout_kv == "PA_NZ" else v.shape[3])
    lse = torch.full(q.shape[:3], -math.inf)

    for batch, (q_index, q_start, queries, kv_index, kv_start, keys) in enumerate(load("sequences").tolist()):
        if queries == 0 or keys == 0:
            continue
        rows = (q_index, slice(None), slice(q_start, q_start + queries))
        if paged:
            pair = [gather_pages(cache, layout_kv, load("block_table")[batch], keys) for cache in (k, v)]
        else:
            pair = [dense[kv_index, :, kv_start:kv_start + keys] for dense in (k, v)]
        one_q = q[rows].to(device, dtype)
        one_k, one_v = (side.repeat_interleave(q.shape[1] // len(side), 0).to(device, dtype) for side in pair)
        visible = visible_keys(case, queries, keys).to(device)
        blind = ~visible.any(1).cpu()
        out[rows] = attend(one_q, one_k, one_v, visible, scale).float().cpu().masked_fill(blind[:, None], 0)
        if wants_lse:
            sums = scores(one_q, one_k, visible, scale).logsumexp(-1).cpu()
            lse[rows] = sums.masked_fill(blind, torch.finfo(torch.float32).min)

    # NumPy has no bfloat16, and float32 holds it exactly.
    stored = torch.float16 if dtype == torch.float16 else torch.float32
    np.save(folder / f"{name}_out.npy", in_layout(out, layout_out).to(stored).contiguous().numpy())
    if wants_lse:
        np.save(folder / f"{name}_lse.npy", (lse[0] if layout_out == "TND" else lse).numpy())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", default="cpu", help="cpu, cuda or npu, or one of several such as cuda:1")
    parser.add_argument("folder", type=Path, help="the case's folder")
    parser.add_argument("name", help="NAME_out.npy is written, and NAME_lse.npy if the case asks for it")
    arguments = parser.parse_args()
    if arguments.device.startswith("npu"):
        importlib.import_module("torch_npu")  # registers the device
    run_case(arguments.folder, arguments.name, torch.device(arguments.device))


if __name__ == "__main__":
    main()

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from . import _native

_SIDES = ("golden", "tested")
_INTEGERS = {"device", "total", "warn", "fail", "nonfinite", "uncovered", "callop", "task", "seq", "core", "exec_start",
             "exec_end", *(f"{side}_{figure}" for side in _SIDES for figure in ("zeros", "nonfinite"))}
_FLOATS = {"needed_tolerance", "max_abs", "mae", "mre", "rmse", "cosine", "mae_top8", "mae_top100", "mre_top8",
           "mre_top100", *(f"{side}_{figure}" for side in _SIDES for figure in ("min", "max", "mean", "abs_mean"))}
_FLAGS = {"informational", "suspect"}


@dataclass(frozen=True, repr=False)
class Verification:
    """True if the command would exit with status 0."""

    summary: dict[str, Any]  # summary.json
    rows: list[dict[str, Any]]  # results.csv.zst, for pandas.DataFrame(rows)

    @property
    def exit_status(self) -> int:
        return int(self.summary["exit_status"])

    @property
    def passed(self) -> bool:
        return self.exit_status == 0

    @property
    def causes(self) -> list[dict[str, Any]]:
        """Earliest first. Each has `source`, the user's lines with the likeliest first, and `headline`."""
        return list(self.summary["causes"])

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        counts = ", ".join(f"{self.summary['counts'][kind]} {kind}" for kind in ("pass", "fail", "skip", "error"))
        status = ("PASS", "FAIL", "TROUBLE")[self.exit_status]
        return "\n".join([*(cause["headline"] for cause in self.causes), f"{status}: {counts}"])


def _parser_of(column: str) -> Callable[[str], Any]:
    if column in _INTEGERS:
        return lambda cell: int(cell) if cell else None
    if column in _FLOATS:
        return lambda cell: float(cell) if cell else None
    return bool if column in _FLAGS else str


def _read_rows(out: bytes) -> list[dict[str, Any]]:
    parsers: dict[str, Callable[[str], Any]] = {}
    rows: list[dict[str, Any]] = []

    def add(cells: list[str]) -> None:
        if parsers:
            rows.append({column: parse(cell) for (column, parse), cell in zip(parsers.items(), cells)})
        else:
            parsers.update((column, _parser_of(column)) for column in cells)

    _native.for_each_result_line(out, add)
    return rows


def verify(run: str | os.PathLike[str] = "", *, out: str | os.PathLike[str] | None = None,
           dump_tensor_path: str | os.PathLike[str] = "", verify_path: str | os.PathLike[str] = "",
           profile: str | os.PathLike[str] = "", rule: str = "pypto", rtol: float | None = None,
           atol: float | None = None, ulp: float | None = None, equal_nan: bool | None = None,
           rules: str | os.PathLike[str] = "", only: str | Sequence[str] = (), baseline: str | os.PathLike[str] = "",
           fail_on: Literal["any", "new"] = "any", strict: bool = False, min_coverage: float = 0.5,
           threads: int | None = None) -> Verification:
    """Does what `dumpdiff verify` does with the flags of the same names. The result files are kept only with `out`."""
    if not 0 <= min_coverage <= 1:
        raise ValueError("min_coverage must be from 0 to 1")
    if threads is not None and not 1 <= threads <= 4096:
        raise ValueError("threads must be from 1 to 4096")
    if fail_on not in ("any", "new"):
        raise ValueError("fail_on must be 'any' or 'new'")
    request = _native.VerifyRequest()
    request.run, request.dump_tensor_path, request.verify_path, request.profile = map(
        os.fsencode, (run, dump_tensor_path, verify_path, profile))
    request.rule = _native.CompareOptions("ulp" if ulp is not None and rule == "pypto" else rule, rtol, atol, ulp,
                                          equal_nan, 0)
    request.rules = os.fsencode(rules)
    request.only = [only] if isinstance(only, str) else list(only)
    request.baseline = os.fsencode(baseline)
    request.only_new_failures = fail_on == "new"
    request.strict = strict
    request.min_coverage = min_coverage
    request.threads = threads or 0
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch if out is None else out)
        request.out = os.fsencode(folder)
        _native.verify(request)
        return Verification(json.loads((folder / "summary.json").read_bytes()), _read_rows(os.fsencode(folder)))

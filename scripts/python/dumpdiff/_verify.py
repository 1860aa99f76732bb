from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from . import _native

_PARSERS: dict[str, Callable[[str], Any]] = {
    "int": lambda cell: int(cell) if cell else None,
    "float": lambda cell: float(cell) if cell else None,
    "bool": bool,
    "str": str,
}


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


def _read_rows(out: bytes) -> list[dict[str, Any]]:
    parsers: dict[str, Callable[[str], Any]] = {}
    rows: list[dict[str, Any]] = []
    types = _native.column_types()

    def add(cells: list[str]) -> None:
        if parsers:
            rows.append({column: parse(cell) for (column, parse), cell in zip(parsers.items(), cells)})
        else:
            parsers.update((column, _PARSERS[types.get(column, "str")]) for column in cells)

    _native.for_each_result_line(out, add)
    return rows


def _run(command: str, arguments: dict[str, Any], usual_rule: str) -> Verification:
    keywords = {name: os.fsencode(value) if isinstance(value, (str, os.PathLike)) else value
                for name, value in arguments.items() if value is not None}
    for name in keywords.keys() & {"only", "map"}:
        keywords[name] = [arguments[name]] if isinstance(arguments[name], str) else list(arguments[name])
    if arguments["rule"] == usual_rule or (arguments["rule"] == "allclose" and arguments["ulp"] is not None):
        del keywords["rule"]  # so that `ulp` chooses its own
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch if arguments["out"] is None else arguments["out"])
        _native.run(command, keywords | {"out": os.fsencode(folder)})
        return Verification(json.loads((folder / "summary.json").read_bytes()), _read_rows(os.fsencode(folder)))


def verify(run: str | os.PathLike[str] = "", *, out: str | os.PathLike[str] | None = None,
           dump_tensor_path: str | os.PathLike[str] = "", verify_path: str | os.PathLike[str] = "",
           profile: str | os.PathLike[str] = "", rule: str = "pypto", rtol: float | None = None,
           atol: float | None = None, ulp: float | None = None, equal_nan: bool | None = None,
           rules: str | os.PathLike[str] = "", only: str | Sequence[str] = (), baseline: str | os.PathLike[str] = "",
           fail_on: Literal["any", "new"] = "any", strict: bool = False, min_coverage: float = 0.5,
           threads: int | None = None) -> Verification:
    """Does what `dumpdiff verify` does with the flags of the same names. The result files are kept only with `out`."""
    return _run("verify", dict(locals()), "pypto")


def diff(golden: str | os.PathLike[str], tested: str | os.PathLike[str], *, out: str | os.PathLike[str] | None = None,
         rule: str = "allclose", rtol: float | None = None, atol: float | None = None, ulp: float | None = None,
         equal_nan: bool | None = None, rules: str | os.PathLike[str] = "", map: str | Sequence[str] = (),
         benchmark: str | os.PathLike[str] | None = None, level: str | None = None, dtype: str | None = None,
         shape: Sequence[int] | None = None, only: str | Sequence[str] = (), baseline: str | os.PathLike[str] = "",
         fail_on: Literal["any", "new"] = "any", strict: bool = False, threads: int | None = None) -> Verification:
    """Does what `dumpdiff diff` does with the flags of the same names. The result files are kept only with `out`."""
    return _run("diff", dict(locals()) | {"shape": None if shape is None else ",".join(f"{n}" for n in shape)},
                "allclose")

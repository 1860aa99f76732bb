from __future__ import annotations

from dataclasses import dataclass

from . import _native
from ._arrays import as_tensor, elements_of, type_name


@dataclass(frozen=True)
class WrongElement:
    index: tuple[int, ...]
    golden: float  # an int for integer types
    tested: float
    error: float  # like the tolerance, in ULP where the rule counts those
    tolerance: float


@dataclass(frozen=True)
class Comparison:
    """True if it passed. The figures are defined as the columns of results.csv.zst, and None where undefined."""

    passed: bool
    reason: str
    symptom: str
    symptom_detail: str
    total: int
    warn: int
    fail: int
    nonfinite: int
    max_abs: float | None
    mae: float | None
    mre: float | None
    rmse: float | None
    cosine: float | None
    needed_tolerance: float | None
    worst: tuple[WrongElement, ...]
    message: str
    where: str = ""
    weak: bool = False  # it passed, and so would all zeros or the golden's mean everywhere

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return self.message


def compare(*, golden: object, tested: object, rule: str = "allclose", rtol: float | None = None,
            atol: float | None = None, ulp: float | None = None, equal_nan: bool | None = None,
            worst: int = 5) -> Comparison:
    """Compares two arrays or tensors of any two types, and lists the `worst` wrong elements.

    What is None takes the rule's default for the coarser type. Different shapes fail; nothing is broadcast.
    """
    sides = [as_tensor(golden), as_tensor(tested)]
    if len({type_name(side).startswith("complex") for side in sides}) > 1:
        raise TypeError("complex numbers can be compared only with complex numbers")
    if worst < 0:
        raise ValueError("worst must not be negative")
    options = _native.CompareOptions(rule, rtol, atol, ulp, equal_nan, worst)
    fields = _native.compare(elements_of(sides[0]), elements_of(sides[1]), options,
                             type_name(sides[0]).startswith("complex"))
    fields["worst"] = tuple(WrongElement(tuple(index), *values) for index, *values in fields["worst"])
    return Comparison(**fields)

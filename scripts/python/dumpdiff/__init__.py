"""Compares NumPy arrays and PyTorch tensors fast, and says why they differ."""

from ._assert_close import assert_close
from ._check_pass import NodeDifference, PassReport, check_pass
from ._compare import Comparison, WrongElement, compare
from ._load import load
from ._native import version as _version
from ._record import record
from ._verify import Verification, diff, verify

__version__ = _version()
__all__ = [
    "Comparison",
    "NodeDifference",
    "PassReport",
    "Verification",
    "WrongElement",
    "assert_close",
    "check_pass",
    "compare",
    "diff",
    "load",
    "record",
    "verify",
]

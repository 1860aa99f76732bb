from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ._arrays import as_tensor, is_torch_tensor, type_name
from ._compare import compare
from ._structure import first_difference

_ABSENT: Any = object()


def _strides(tensor: Any) -> tuple[int, ...]:
    if is_torch_tensor(tensor):
        return tuple(tensor.stride()) if str(tensor.layout) == "torch.strided" else ()
    return tuple(stride // tensor.itemsize for stride in tensor.strides)


def _python_number(scalar: Any) -> Any:
    return scalar.item() if isinstance(scalar, np.generic) else scalar


def _either(name: str, value: object, alias: object) -> object:
    if (value is _ABSENT) == (alias is _ABSENT):
        raise TypeError(f"assert_close() needs the {name} value exactly once")
    return alias if value is _ABSENT else value


def assert_close(tested: object = _ABSENT, golden: object = _ABSENT, *, rtol: float | None = None,
                 atol: float | None = None, equal_nan: bool | None = None, rule: str = "allclose",
                 ulp: float | None = None, check_dtype: bool = True, check_device: bool = True,
                 check_layout: bool = True, check_stride: bool = False, allow_subclasses: bool = True,
                 msg: str | Callable[[str], str] | None = None, actual: object = _ABSENT,
                 expected: object = _ABSENT) -> None:
    """Raises AssertionError, with the worst elements and the symptom, unless `tested` is close to `golden`.

    It takes the arguments of torch.testing.assert_close, whose names for the first two are `actual` and `expected`.
    Each is an array, a tensor or a number, or a sequence or mapping of those.
    """
    __tracebackhide__ = True  # pytest then points at the caller

    def attributes(left: Any, right: Any) -> Iterator[tuple[str, object, object]]:
        if check_dtype:
            yield "types", type_name(left), type_name(right)
        if is_torch_tensor(left) and is_torch_tensor(right):
            if check_device:
                yield "devices", left.device, right.device
            if check_layout:
                yield "layouts", left.layout, right.layout
        if check_stride:
            yield "strides", _strides(left), _strides(right)

    def check_leaf(left: Any, right: Any) -> str | None:
        if not allow_subclasses and type(left) is not type(right):
            raise TypeError(f"the classes differ: golden {type(right).__name__}, tested {type(left).__name__}")
        if np.isscalar(left) and np.isscalar(right):
            left, right = _python_number(left), _python_number(right)
        left, right = as_tensor(left), as_tensor(right)
        for what, of_tested, of_golden in attributes(left, right):
            if of_tested != of_golden:
                return f"the {what} differ: golden {of_golden}, tested {of_tested}"
        is_exact = (rule, rtol, atol, ulp) == ("allclose", None, None, None) and all(
            type_name(side).startswith("float8") for side in (left, right))
        result = compare(golden=right, tested=left, rule=rule, rtol=rtol, atol=0 if is_exact else atol, ulp=ulp,
                         equal_nan=equal_nan)
        return None if result.passed else result.message

    problem = first_difference(_either("tested", tested, actual), _either("golden", golden, expected), check_leaf)
    if problem is not None:
        raise AssertionError(problem if msg is None else msg(problem) if callable(msg) else msg)

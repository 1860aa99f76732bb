"""Turns whatever holds numbers into elements that the native module can read in place."""

from __future__ import annotations

import sys
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from . import _native

Array = npt.NDArray[Any]
TYPE_NAMES = frozenset(_native.type_names())
INTEGER_OF_SIZE = {1: "uint8", 2: "int16", 4: "int32", 8: "int64"}


class Elements(NamedTuple):
    bits: Array  # integers of the elements' size: NumPy lacks bfloat16 and the 8-bit floats
    dtype: str


def is_torch_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")  # whoever holds a tensor has imported it
    return torch is not None and isinstance(value, torch.Tensor)


def type_name(value: Any) -> str:
    return str(value.dtype).removeprefix("torch.") if is_torch_tensor(value) else str(value.dtype.name)


def as_tensor(value: object) -> Any:
    """A PyTorch tensor or a NumPy array."""
    return value if is_torch_tensor(value) else np.asarray(value)


def elements_of(tensor: Any) -> Elements:
    """Complex numbers get a last axis of two."""
    return _torch_elements(tensor) if is_torch_tensor(tensor) else _numpy_elements(tensor)


def _checked_type_name(tensor: Any) -> str:
    name = type_name(tensor)
    if name not in TYPE_NAMES:
        raise TypeError(f"elements of type {name} cannot be compared")
    return name


def _torch_elements(tensor: Any) -> Elements:
    import torch

    tensor = tensor.detach()
    if tensor.is_quantized:
        tensor = tensor.dequantize()
    if tensor.layout != torch.strided:
        tensor = tensor.to_dense()
    tensor = tensor.cpu().resolve_conj().resolve_neg()
    if tensor.is_complex():
        tensor = torch.view_as_real(tensor)
    name = _checked_type_name(tensor)
    return Elements(tensor.view(getattr(torch, INTEGER_OF_SIZE[tensor.element_size()])).numpy(), name)


def _numpy_elements(array: Array) -> Elements:
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    if array.dtype.kind == "c":
        array = array.ravel().view(array.real.dtype).reshape(*array.shape, 2)
    if array.dtype.name == "int4":  # ml_dtypes does not extend its sign to the byte
        array = array.astype(np.int8)
    name = _checked_type_name(array)
    if any(stride < 0 or stride % array.itemsize for stride in array.strides):
        array = array.copy()
    return Elements(array.view(INTEGER_OF_SIZE[array.itemsize]), name)

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _native
from ._arrays import INTEGER_OF_SIZE, TYPE_NAMES, Array

_NUMPY_FLOATS = ("float16", "float32", "float64")


def _as_torch(memory: Array, dtype: str, shape: list[int]) -> Any:
    import torch

    if not hasattr(torch, dtype):  # the wider unsigned types, before PyTorch 2.3
        if dtype == "uint64":
            raise TypeError(f"PyTorch {torch.__version__} has no uint64")
        return torch.from_numpy(memory.view(dtype).reshape(shape).astype(np.int64))
    size = torch.empty(0, dtype=getattr(torch, dtype)).element_size()
    return torch.from_numpy(memory.view(INTEGER_OF_SIZE[size]).reshape(shape)).view(getattr(torch, dtype))


def _torch_floats() -> list[str]:
    import torch

    return [name for name in TYPE_NAMES if "float" in name and hasattr(torch, name)]


def load(path: str | os.PathLike[str], name: str | None = None, *, dtype: Any = None,
         shape: Sequence[int] | None = None, as_torch: bool = False) -> Any:
    """Reads any tensor file that dumpdiff reads, and runs no code from it.

    Like numpy.load, it returns an array if the file holds one unnamed tensor, and otherwise a dict in file order.
    With `name`, it returns that one array. `dtype` and `shape` fill in what a file does not record.
    Floats that NumPy lacks become float32, without loss; with `as_torch`, you get tensors in PyTorch's types.
    """
    if dtype is not None and not isinstance(dtype, str):
        dtype = str(dtype).removeprefix("torch.") if type(dtype).__module__ == "torch" else np.dtype(dtype).name
    loaded = _native.load(os.fsencode(path), None if name is None else name.encode(errors="surrogateescape"), dtype,
                          shape, _torch_floats() if as_torch else _NUMPY_FLOATS, lambda size: np.empty(size, np.uint8))
    arrays = {}
    for raw_name, stored, extents, memory in loaded:
        key = raw_name.decode(errors="surrogateescape")
        if key in arrays:
            raise ValueError(f"{os.fspath(path)}: two tensors are named {key!r}")
        arrays[key] = _as_torch(memory, stored, extents) if as_torch else memory.view(stored).reshape(extents)
    if name is None:
        return arrays[""] if list(arrays) == [""] else arrays
    if name not in arrays:
        raise KeyError(f"{os.fspath(path)} has no tensor named {name!r}")
    return arrays[name]

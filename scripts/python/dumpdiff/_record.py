"""Records the inputs and outputs of a PyTorch model's modules."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import os
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import FrameType
from typing import Any

from ._arrays import is_torch_tensor
from ._safetensors import SafetensorsStream

_WHOLE_MODEL = "(model)"


def _tensors_in(value: Any) -> Iterator[Any]:
    if is_torch_tensor(value):
        if not value.is_meta:
            yield value.to_local() if hasattr(value, "to_local") else value  # a DTensor's own shard
        return
    if dataclasses.is_dataclass(value) and not isinstance(value, (type, Mapping)):
        value = [getattr(value, field.name) for field in dataclasses.fields(value)]
    for part in value.values() if isinstance(value, Mapping) else value if isinstance(value, (tuple, list)) else ():
        yield from _tensors_in(part)


def _users_line() -> str | None:
    """The innermost caller outside this package and the installed ones."""
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        path = frame.f_code.co_filename
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if package not in ("torch", "dumpdiff") and "site-packages" not in path and "dist-packages" not in path:
            return f"{path}:{frame.f_lineno}"
        frame = frame.f_back
    return None


class _Watcher:
    """Inputs are taken in `forward`, which sees keyword arguments in every version of PyTorch. Outputs are taken after
    the module's other hooks, unless `forward` was called directly."""

    def __init__(self, name: str, module: Any, calls: Counter[str], stream: SafetensorsStream) -> None:
        self._name, self._module, self._calls, self._stream = name, module, calls, stream
        self._is_hooked = False
        self._awaiting_hook: list[str] = []

    def attach(self, undo: contextlib.ExitStack) -> None:
        module, forward = self._module, self._module.forward

        @functools.wraps(forward)
        def watched(*args: Any, **kwargs: Any) -> Any:
            is_hooked, self._is_hooked = self._is_hooked, False
            operation = self._begin((args, kwargs))
            output = forward(*args, **kwargs)
            if is_hooked:
                self._awaiting_hook.append(operation)
            else:
                self._write(f"{operation}.output", output)
            return output

        if "forward" in vars(module):
            undo.callback(setattr, module, "forward", forward)
        else:
            undo.callback(delattr, module, "forward")
        module.forward = watched
        undo.callback(module.register_forward_pre_hook(self._before).remove)
        undo.callback(module.register_forward_hook(self._after).remove)

    def _before(self, _module: Any, _inputs: Any) -> None:
        self._is_hooked = True

    def _after(self, _module: Any, _inputs: Any, output: Any) -> None:
        self._write(f"{self._awaiting_hook.pop()}.output", output)

    def _begin(self, inputs: Any) -> str:
        earlier = self._calls[self._name]
        self._calls[self._name] += 1
        operation = f"{self._name}#{earlier}" if earlier else self._name
        if (line := _users_line()) is not None:
            self._stream.metadata[f"dumpdiff.source.{operation}"] = line
        self._write(f"{operation}.input", inputs)
        return operation

    def _write(self, prefix: str, value: Any) -> None:
        for index, tensor in enumerate(_tensors_in(value)):
            self._stream.add(f"{prefix}.{index}", tensor)


@contextlib.contextmanager
def record(model: Any, path: str | os.PathLike[str]) -> Iterator[Path]:
    """Writes the inputs and outputs of every module that runs inside the block to a .safetensors file, for `diff`.

    Under torch.distributed with several ranks, "port.safetensors" becomes "port.rank0.safetensors" and so on. It yields
    the path. If the block raises, the file has what was recorded until then.
    """
    import torch.distributed as distributed

    target = Path(path)
    ranks = distributed.get_world_size() if distributed.is_available() and distributed.is_initialized() else 1
    if ranks > 1:
        target = target.with_name(f"{target.stem}.rank{distributed.get_rank()}{target.suffix}")
    modules = list(model.named_modules())
    stream = SafetensorsStream(target, header_room=1024 * len(modules) + 56)
    stream.metadata["dumpdiff.ranks"] = str(ranks)
    calls: Counter[str] = Counter()
    with contextlib.closing(stream), contextlib.ExitStack() as undo:
        for name, module in modules:
            _Watcher(name or _WHOLE_MODEL, module, calls, stream).attach(undo)
        yield target

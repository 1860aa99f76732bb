"""Writes a .safetensors file whose tensors come one at a time."""

from __future__ import annotations

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np

from ._arrays import elements_of

_CODES = {"bool": "BOOL", "bfloat16": "BF16", "float8_e4m3fn": "F8_E4M3", "float8_e4m3fnuz": "F8_E4M3FNUZ",
          "float8_e5m2": "F8_E5M2", "float8_e5m2fnuz": "F8_E5M2FNUZ", "float8_e8m0fnu": "F8_E8M0",
          **{f"{kind}{bits}": f"{kind[0].upper()}{bits}"
             for kind in ("int", "uint", "float") for bits in (8, 16, 32, 64)}}
_LENGTH_BYTES = 8


class SafetensorsStream:
    """The header comes first but is known last, so room is left for it. The file gets its name when it is closed."""

    def __init__(self, path: Path, header_room: int) -> None:
        self.metadata: dict[str, str] = {}
        self._path, self._partial = path, path.with_name(f"{path.name}.partial")
        self._room, self._size = header_room, 0
        self._entries: dict[str, Any] = {}
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = self._partial.open("w+b")
        self._file.seek(_LENGTH_BYTES + header_room)

    def add(self, name: str, tensor: Any) -> None:
        bits, dtype = elements_of(tensor)
        self._file.write(np.ascontiguousarray(bits).reshape(-1).data)
        self._entries[name] = {"dtype": _CODES[dtype], "shape": bits.shape,
                               "data_offsets": [self._size, self._size + bits.nbytes]}
        self._size += bits.nbytes

    def close(self) -> None:
        header = json.dumps({"__metadata__": self.metadata, **self._entries}, separators=(",", ":")).encode()
        length = max(self._room, -(-len(header) // 64) * 64 + 56)
        start = length.to_bytes(_LENGTH_BYTES, "little") + header.ljust(length)
        with self._file:
            if length == self._room:
                self._file.seek(0)
                self._file.write(start)
            else:
                self._partial.unlink()
                self._file.seek(_LENGTH_BYTES + self._room)
                with self._partial.open("wb") as wider:
                    wider.write(start)
                    shutil.copyfileobj(self._file, wider)
        self._partial.replace(self._path)

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

_Memory = TypeVar("_Memory")

class CompareOptions:
    def __init__(self, rule: str, rtol: float | None, atol: float | None, ulp: float | None, equal_nan: bool | None,
                 worst: int, /) -> None: ...

class VerifyRequest:
    run: bytes
    dump_tensor_path: bytes
    verify_path: bytes
    profile: bytes
    out: bytes
    rules: bytes
    rule: CompareOptions
    only: Sequence[str]
    baseline: bytes
    only_new_failures: bool
    strict: bool
    min_coverage: float
    threads: int

def version() -> str: ...
def type_names() -> list[str]: ...
def compare(golden: tuple[Any, str], tested: tuple[Any, str], options: CompareOptions, /) -> dict[str, Any]: ...
def load(path: bytes, name: bytes | None, dtype: str | None, shape: Sequence[int] | None, wanted_types: Sequence[str],
         make_memory: Callable[[int], _Memory], /) -> list[tuple[bytes, str, list[int], _Memory]]: ...
def verify(request: VerifyRequest, /) -> None: ...
def for_each_result_line(out: bytes, visit: Callable[[list[str]], None], /) -> None: ...

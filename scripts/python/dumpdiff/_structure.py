"""Walks two nests of mappings and sequences side by side."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Optional

# Takes the tested and the golden value, and says how they differ.
LeafCheck = Callable[[Any, Any], Optional[str]]


def _is_sequence(value: object) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, (str, bytes))


def first_difference(tested: Any, golden: Any, check_leaf: LeafCheck, path: str = "") -> str | None:
    keys: Sequence[Any] = ()
    problem = None
    if isinstance(tested, Mapping) and isinstance(golden, Mapping):
        keys = list(golden)
        if tested.keys() != golden.keys():
            problem = (f"the keys differ: only golden has {[key for key in golden if key not in tested]}, "
                       f"only tested has {[key for key in tested if key not in golden]}")
    elif _is_sequence(tested) and _is_sequence(golden):
        keys = range(len(golden))
        if len(tested) != len(golden):
            problem = f"the lengths differ: golden {len(golden)}, tested {len(tested)}"
    elif tested is None or golden is None or isinstance(tested, Mapping) or isinstance(golden, Mapping):
        if tested is not golden:
            problem = f"the kinds differ: golden {type(golden).__name__}, tested {type(tested).__name__}"
    else:
        problem = check_leaf(tested, golden)
    if problem is not None:
        return f"Item {path}: {problem}" if path else problem
    for key in keys:
        problem = first_difference(tested[key], golden[key], check_leaf, f"{path}[{key!r}]")
        if problem is not None:
            return problem
    return None

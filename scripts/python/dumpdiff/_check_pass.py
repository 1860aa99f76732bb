"""Checks that a torch.fx pass leaves the values of a graph as they were."""

from __future__ import annotations

import copy
import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ._arrays import is_torch_tensor
from ._assert_close import assert_close
from ._structure import LeafCheck, first_difference

if TYPE_CHECKING:
    from torch.fx import GraphModule, Node


@dataclass(frozen=True)
class NodeDifference:
    node: str  # its name before the pass, if it had one
    message: str


@dataclass(frozen=True)
class PassReport:
    """True if nothing differs."""

    removed: list[str]
    added: list[str]
    compared: list[str]  # the surviving nodes, the output included
    differences: list[NodeDifference]  # in the order of execution
    graph_module: GraphModule  # what the pass made of a copy

    @property
    def passed(self) -> bool:
        return not self.differences

    @property
    def first_difference(self) -> NodeDifference | None:
        return self.differences[0] if self.differences else None

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        first = self.first_difference
        verdict = f"{len(self.compared)} nodes agree" if first is None else (
            f"first difference at node {first.node}: {first.message}")
        return f"removed: {', '.join(self.removed) or 'none'}\nadded: {', '.join(self.added) or 'none'}\n{verdict}"


def _map_tensors(value: Any, change: Callable[[Any], Any]) -> Any:
    if is_torch_tensor(value):
        return change(value)
    if isinstance(value, dict):
        return {key: _map_tensors(item, change) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        items = [_map_tensors(item, change) for item in value]
        if hasattr(value, "_make"):
            return value._make(items)
        return items if isinstance(value, list) else tuple(items)
    return value


def _leaf_check(rtol: float, atol: float, equal_nan: bool) -> LeafCheck:
    def check(after: Any, before: Any) -> str | None:
        if is_torch_tensor(after) != is_torch_tensor(before):
            return f"the kinds differ: golden {type(before).__name__}, tested {type(after).__name__}"
        if is_torch_tensor(before):
            exact = not (before.is_floating_point() or before.is_complex())
        elif isinstance(before, numbers.Number) and isinstance(after, numbers.Number):
            exact = isinstance(before, int)
        else:
            # An object without equality, such as a submodule, shows in the values that are made from it.
            kind: Any = type(before)
            comparable = kind.__eq__ is not object.__eq__ or kind.__module__ == "torch"
            return f"golden {before!r}, tested {after!r}" if comparable and before != after else None
        try:
            assert_close(after, before, rtol=0 if exact else rtol, atol=0 if exact else atol, equal_nan=equal_nan)
        except AssertionError as error:
            return str(error)
        return None

    return check


def _run(module: GraphModule, inputs: Sequence[Any], visit: Callable[[Node, Callable[[], Any]], Any]) -> list[Any]:
    """Runs copies of the module and the inputs, each node through `visit`, and returns what became of the inputs."""
    import torch
    import torch.fx

    # One deep copy keeps strides, and which inputs share memory.
    arguments: list[Any] = copy.deepcopy(_map_tensors(list(inputs), lambda tensor: tensor.detach()))
    interpreter = torch.fx.Interpreter(copy.deepcopy(module))
    originals = dict(zip(interpreter.module.graph.nodes, module.graph.nodes))
    run_node = interpreter.run_node
    interpreter.run_node = lambda node: visit(originals[node], lambda: run_node(node))
    # Restoring the generators gives both runs the same random numbers.
    devices = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []
    with torch.no_grad(), torch.random.fork_rng(devices):
        interpreter.run(*arguments)
    return arguments


def _apply(pass_fn: Callable[[GraphModule], Any], module: GraphModule) -> GraphModule:
    import torch.fx

    result = pass_fn(module)
    if isinstance(result, torch.fx.Graph):
        return torch.fx.GraphModule(module, result)
    if isinstance(result, torch.fx.GraphModule):
        return result
    if isinstance(result, torch.nn.Module):
        raise TypeError(f"the pass returned a {type(result).__name__}, which has no graph")
    return getattr(result, "graph_module", module)  # a PassResult, or it worked in place


def _survivors(before: dict[Node, str], after: Sequence[Node]) -> dict[Node, str]:
    """The nodes after the pass that were there before it, with their earlier names."""
    if any(node in before for node in after):
        survivors = {node: before[node] for node in after if node in before}
    else:  # the pass built a new graph
        known = {(name, node.op, node.target) for node, name in before.items()}
        survivors = {node: node.name for node in after if (node.name, node.op, node.target) in known}
    output = next(name for node, name in before.items() if node.op == "output")
    return survivors | {node: output for node in after if node.op == "output"}


def check_pass(graph_module: GraphModule, pass_fn: Callable[[GraphModule], Any], inputs: Any, *, rtol: float = 1e-3,
               atol: float = 1e-3, equal_nan: bool = False) -> PassReport:
    """Runs a graph before and after a pass, and compares the outputs, every surviving node and the inputs afterwards.

    `inputs` is the tuple of arguments, or the only tensor. The pass gets a copy, which it may change or replace.
    """
    inputs = [inputs] if is_torch_tensor(inputs) else list(inputs)
    check_leaf = _leaf_check(rtol, atol, equal_nan)
    changed = copy.deepcopy(graph_module)
    names = dict(zip(changed.graph.nodes, (node.name for node in graph_module.graph.nodes)))
    changed = _apply(pass_fn, changed)
    nodes = list(changed.graph.nodes)
    survivors = _survivors(names, nodes)
    kept = set(survivors.values())
    goldens: dict[str, Any] = {}
    compared: list[str] = []
    differences: list[NodeDifference] = []

    def record(node: Node, run: Callable[[], Any]) -> Any:
        value = run()
        if node.name in kept:  # copied now: a later node may change it in place
            goldens[node.name] = _map_tensors(value, lambda tensor: tensor.clone())
        return value

    running: list[Node] = []

    def check(node: Node, run: Callable[[], Any]) -> Any:
        running.append(node)
        value = run()
        running.pop()
        if node in survivors:
            compared.append(survivors[node])
            note(survivors[node], first_difference(value, goldens.pop(survivors[node]), check_leaf))
        return value

    def note(name: str, problem: str | None, prefix: str = "") -> None:
        if problem is not None:
            differences.append(NodeDifference(name, prefix + problem))

    golden_inputs = _run(graph_module, inputs, record)
    try:
        tested_inputs = _run(changed, inputs, check)
    except Exception as error:
        if not running:
            raise
        note(survivors.get(running[0], running[0].name), f"it raises {type(error).__name__}: {error}")
    else:
        parameters = [node.name for node in graph_module.graph.nodes if node.op == "placeholder"]
        for place, (tested, golden) in enumerate(zip(tested_inputs, golden_inputs)):
            note(parameters[min(place, len(parameters) - 1)], first_difference(tested, golden, check_leaf),
                 "the input is changed in place: ")
    return PassReport(removed=[name for name in names.values() if name not in kept],
                      added=[node.name for node in nodes if node not in survivors],
                      compared=compared, differences=differences, graph_module=changed)

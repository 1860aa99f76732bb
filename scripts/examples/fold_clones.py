"""A torch.fx pass that folds needless clones, checked with dumpdiff.check_pass. Run it to see a wrong fold caught."""

from collections.abc import Callable

import torch
from torch.fx import GraphModule, Node, symbolic_trace
from torch.fx.passes.shape_prop import ShapeProp

import dumpdiff

# Operations whose result never shares memory with an argument. Any other might be a view.
FRESH_RESULTS = {"add", "sub", "mul", "div", "truediv", "neg", "matmul", "mm", "relu", "exp", "sum", "clone"}


def operation_of(node: Node) -> str:
    """'add_' for x.add_(1), and for torch.ops.aten.add_.Tensor too."""
    return str(getattr(node.target, "__name__", node.target)).split(".")[0]


def is_clone(node: Node) -> bool:
    return node.op in ("call_function", "call_method") and operation_of(node) == "clone"


def keeps_layout(clone: Node) -> bool:
    """False also where the tensor metadata is missing, since the layout is then unknown."""
    before, after = (node.meta.get("tensor_meta") for node in (clone.all_input_nodes[0], clone))
    return before is not None and after is not None and bool(before.stride == after.stride)


def is_pure(node: Node) -> bool:
    """Whether the node surely reads its arguments and no more."""
    return (node.op in ("call_function", "call_method") and operation_of(node) in FRESH_RESULTS
            and "out" not in node.kwargs and not node.kwargs.get("inplace"))


def reaches_output(node: Node) -> bool:
    """Whether the caller might get this node's memory."""
    return any(user.op == "output" or (not is_pure(user) and reaches_output(user)) for user in node.users)


def might_write(node: Node) -> bool:
    in_place = operation_of(node).endswith("_") or operation_of(node) in ("setitem", "iadd", "isub", "imul", "itruediv")
    return node.op == "call_module" or (node.op != "placeholder" and in_place) or "out" in node.kwargs or bool(
        node.kwargs.get("inplace"))


def is_followed_by_a_write(node: Node) -> bool:
    nodes = list(node.graph.nodes)
    return any(might_write(later) for later in nodes[nodes.index(node):])


def fold_where(module: GraphModule, may_fold: Callable[[Node], bool]) -> GraphModule:
    for node in list(module.graph.nodes):
        if is_clone(node) and keeps_layout(node) and not reaches_output(node) and may_fold(node):
            node.replace_all_uses_with(node.all_input_nodes[0])
            module.graph.erase_node(node)
    module.recompile()
    return module


def fold_clones(module: GraphModule) -> GraphModule:
    """Replaces a clone by its source where nobody can tell the difference."""
    return fold_where(module, lambda clone: not is_followed_by_a_write(clone))


def fold_clones_carelessly(module: GraphModule) -> GraphModule:
    """Wrong on purpose: it forgets that a clone may be changed in place."""
    return fold_where(module, lambda clone: True)


def traced(function: Callable[..., object], *inputs: torch.Tensor) -> GraphModule:
    """The function's graph, with tensor metadata."""
    module = symbolic_trace(function)
    ShapeProp(module).propagate(*(tensor.clone() for tensor in inputs))
    return module


def clones_of_all_kinds(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    plain = x.clone() + 1
    chained = plain.clone().clone() * 2
    channels_last = chained.clone(memory_format=torch.channels_last) - 3
    return channels_last, x.clone()


def changes_its_clone(x: torch.Tensor) -> torch.Tensor:
    source = x.relu()
    bumped = source.clone().add_(1)
    return source * 2 + bumped


def main() -> None:
    x = torch.arange(24.0).reshape(1, 2, 3, 4)
    for function, pass_fn in [(clones_of_all_kinds, fold_clones), (changes_its_clone, fold_clones),
                              (changes_its_clone, fold_clones_carelessly)]:
        print(f"== {pass_fn.__name__} on {function.__name__}")
        print(dumpdiff.check_pass(traced(function, x), pass_fn, (x,)))


if __name__ == "__main__":
    main()

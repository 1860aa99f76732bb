import operator

import pytest
import torch
from fold_clones import changes_its_clone, clones_of_all_kinds, fold_clones, fold_clones_carelessly, traced
from torch.fx import Transformer, symbolic_trace
from torch.fx.experimental.proxy_tensor import make_fx

from dumpdiff import check_pass

X = torch.arange(24.0).reshape(1, 2, 3, 4)


@pytest.mark.parametrize("function, removed", [
    (lambda x: x.clone() + 1, ["clone"]),
    (lambda x: torch.clone(x.clone()).clone() + 1, ["clone", "clone_1", "clone_2"]),
    (lambda x: x.clone(memory_format=torch.channels_last) + 1, []),
    (lambda x: x.clone(), []),
    (lambda x: x.clone().view(-1), []),
    (changes_its_clone, []),
    (clones_of_all_kinds, ["clone", "clone_1", "clone_2"]),
])
def test_the_example_folds_only_needless_clones(function, removed):
    module = traced(function, X)
    code = module.code
    report = check_pass(module, fold_clones, (X,))
    assert report and report.first_difference is None
    assert (report.removed, report.added) == (removed, [])
    assert report.compared == [node.name for node in module.graph.nodes if node.name not in removed]
    torch.testing.assert_close(report.graph_module(X), function(X), rtol=0, atol=0)
    assert module.code == code


def test_a_clone_without_metadata_stays():
    assert check_pass(symbolic_trace(lambda x: x.clone() + 1), fold_clones, X).removed == []


def test_a_graph_of_aten_operators_is_folded_too():
    report = check_pass(make_fx(lambda x: x.clone() * 2)(X), fold_clones, X)
    assert report and len(report.removed) == 1


def test_a_wrong_fold_is_caught_at_the_first_reader_of_the_changed_tensor():
    report = check_pass(traced(changes_its_clone, X), fold_clones_carelessly, (X,))
    assert not report and report.removed == ["clone"]
    assert [difference.node for difference in report.differences] == ["mul", "add", "output"]
    assert "first difference at node mul" in str(report) and "Symptom: offset" in str(report)


def test_a_fold_that_only_changes_the_callers_input_is_caught():
    x = X.clone()
    report = check_pass(traced(lambda x: x.clone().add_(1) * 2, x), fold_clones_carelessly, (x,))
    assert [difference.node for difference in report.differences] == ["x"]
    assert torch.equal(x, X)


def node_named(module, name):
    return next(node for node in module.graph.nodes if node.name == name)


@pytest.mark.parametrize("factor, passed", [(2.001, True), (2.004, False)])
def test_the_tolerance_is_a_thousandth(factor, passed):
    def replace_sum(module):
        old = node_named(module, "add")
        with module.graph.inserting_before(old):
            old.replace_all_uses_with(module.graph.call_function(operator.mul, (old.args[0], factor)))
        module.graph.erase_node(old)

    report = check_pass(symbolic_trace(lambda x: (x + x).relu()), replace_sum, X)
    assert (report.passed, report.removed, report.added) == (passed, ["add"], ["mul"])
    assert passed or report.first_difference.node == "relu"


def test_a_wrong_node_is_caught_although_the_output_hides_it():
    def add_more(module):
        node_named(module, "add").update_arg(1, 2)

    report = check_pass(symbolic_trace(lambda x: (x + 1) * 0), add_more, X)
    assert [difference.node for difference in report.differences] == ["add"]


def test_a_node_that_now_raises_is_the_difference():
    def break_view(module):
        node_named(module, "view").update_arg(1, 5)

    first = check_pass(symbolic_trace(lambda x: x.view(-1) + 1), break_view, X).first_difference
    assert first.node == "view" and "RuntimeError" in first.message


class Stateful(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = torch.nn.BatchNorm2d(2)
        self.drop = torch.nn.Dropout()

    def forward(self, input, scale):
        top = self.drop(self.norm(input)).max(1)
        return {"values": top[0].to(input.dtype) * scale, "places": top[1], "shape": input.shape}


@pytest.mark.parametrize("pass_fn", [lambda module: None, lambda module: module.graph,
                                     lambda module: Transformer(module).transform()])
def test_randomness_state_and_other_values_raise_no_false_alarm(pass_fn):
    module = symbolic_trace(Stateful())
    report = check_pass(module, pass_fn, (X.clone().requires_grad_() * 2, 3))
    assert report, report
    assert {"norm", "drop", "output"} <= set(report.compared)
    assert module.norm.num_batches_tracked == 0

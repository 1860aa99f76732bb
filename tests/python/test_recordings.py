import copy
import dataclasses
import json
import os
import subprocess
import sys

import dumpdiff
import numpy as np
import pytest

torch = pytest.importorskip("torch")
nn = torch.nn
example = pytest.importorskip("find_faulty_module")


def recorded(model, path, *args, **kwargs):
    with dumpdiff.record(model, path), torch.no_grad():
        model(*args, **kwargs)
    return path


def growth(folder, model, port, x, **options):
    dtype = next(port.parameters()).dtype
    return dumpdiff.diff(recorded(model, folder / "g.safetensors", x),
                         recorded(port, folder / "t.safetensors", x.to(dtype) if x.is_floating_point() else x),
                         rule="growth", **options)


def blamed(result):
    return [cause["operation"] for cause in result.causes]


class Function(nn.Module):
    def __init__(self, function, **modules):
        super().__init__()
        self.function = function
        for name, module in modules.items():
            self.add_module(name, module)

    def forward(self, *args, **kwargs):
        return self.function(self, *args, **kwargs)


def mixture(width=64, experts=8):
    def route(self, x):
        weights, chosen = self.gate(x).float().softmax(-1).topk(2)
        result = torch.zeros_like(x)
        for number, expert in enumerate(self.experts):
            rows, places = torch.where(chosen == number)
            if len(rows):
                result[rows] += expert(x[rows]) * weights[rows, places, None].to(x.dtype)
        return x + result

    return Function(route, gate=nn.Linear(width, experts), experts=nn.ModuleList(
        nn.Sequential(nn.Linear(width, width), nn.SiLU(), nn.Linear(width, width)) for _ in range(experts)))


def convolutions():
    layers = [layer for channels in (3, 16, 16, 16)
              for layer in (nn.Conv2d(channels, 16, 3), nn.BatchNorm2d(16, momentum=1.0), nn.ReLU(inplace=True))]
    model = nn.Sequential(*layers)
    model(torch.rand(8, 3, 20, 20))
    return model.eval()


def magnifiers():
    """Operations that rightly make a small error large."""
    def near_difference(self, x):
        near = self.b(x)
        unrecorded = self.after(self.a(x) + 0.02 * near - self.a(x))
        return unrecorded + self.after(self.subtract(self.a(x) + 0.02 * near, self.a(x)))

    def masked(self, x):
        mask = torch.full((x.shape[-1],) * 2, torch.finfo(x.dtype).min, dtype=x.dtype).triu(1)[:x.shape[0]]
        return self.softmax(self.masking(self.scores(x) * 20, mask))

    parts = [Function(near_difference, a=nn.Linear(64, 64), b=nn.Linear(64, 64), after=nn.Identity(),
                      subtract=Function(lambda _, a, b: a - b)),
             Function(masked, scores=nn.Linear(64, 64), masking=Function(lambda _, a, b: a + b),
                      softmax=nn.Softmax(-1)),
             nn.Sequential(nn.Linear(64, 512), Function(lambda _, x: (x - 1.6).relu())),
             nn.Sequential(nn.Linear(64, 64), Function(lambda _, x: x + 4),  # PyTorch 1 normalises bfloat16 inexactly
                           Function(lambda _, x: nn.functional.layer_norm(x.float(), [64]).to(x.dtype))),
             nn.Sequential(nn.Linear(64, 200), Function(lambda _, x: x.argmax(-1)))]
    return Function(lambda self, x: [part(x) for part in self.parts], parts=nn.ModuleList(parts))


MODELS = {
    "transformer": lambda: (example.transformer(), torch.randint(100, (2, 24))),
    "deep": lambda: (example.transformer(24, 32), torch.randint(100, (2, 24))),
    "experts": lambda: (nn.Sequential(*(layer for _ in range(4) for layer in (nn.LayerNorm(64), mixture()))),
                        torch.randn(200, 64)),
    "convolutions": lambda: (convolutions(), torch.rand(2, 3, 20, 20)),
    "magnifiers": lambda: (magnifiers(), torch.randn(48, 64)),
}


def ported(model, kind):
    port = copy.deepcopy(model)
    if kind == "bfloat16":
        return port.bfloat16()

    def ten_bits(tensor):
        return ((tensor.contiguous().view(torch.int32) + 0x1000) & ~0x1FFF).view(torch.float32)

    for module in port.modules():
        if isinstance(module, (nn.Linear, nn.Conv2d)) and kind == "int8":
            step = module.weight.data.abs().flatten(1).amax(1).view(-1, *[1] * (module.weight.dim() - 1)) / 127
            module.weight.data = (module.weight.data / step).round() * step
        elif isinstance(module, (nn.Linear, nn.Conv2d)):
            module.weight.data = ten_bits(module.weight.data)
            module.forward = lambda x, forward=module.forward: forward(ten_bits(x))
    return port


@pytest.mark.parametrize("kind", ["bfloat16", "tf32", "int8"])
@pytest.mark.parametrize("name", MODELS)
def test_a_correct_port_passes(tmp_path, name, kind):
    for seed in range(3):
        torch.manual_seed(seed)
        model, x = MODELS[name]()
        result = growth(tmp_path, model, ported(model, kind), x)
        assert result.passed, [cause["traits"] for cause in result.causes] + [repr(result)]


def stale_row(output):
    rows = output.clone().flatten(0, -2)
    rows[-1] = rows[0]
    return rows.view(output.shape)


@pytest.mark.parametrize("kind", ["bfloat16", "tf32", "int8"])
@pytest.mark.parametrize("name, module, fault, symptom", [
    ("transformer", "2.down", lambda y: y * 1.07, "scaled"),
    ("transformer", "1.up", stale_row, "repeated"),
    ("deep", "17.norm2", lambda y: y + 0.2, "offset"),
    ("experts", "2", lambda y: -y, "negated"),
    ("convolutions", "6", lambda y: y * 1.3, "scaled"),
    ("transformer", "3.act", lambda y: y.masked_fill(y == y.max(), float("inf")), "nonfinite"),
])
def test_a_fault_is_one_cause_at_its_module(tmp_path, name, module, fault, symptom, kind):
    torch.manual_seed(0)
    model, x = MODELS[name]()
    port = ported(model, kind)
    port.get_submodule(module).register_forward_hook(lambda _module, _inputs, output: fault(output))
    result = growth(tmp_path, model, port, x)
    assert [(cause["operation"], cause["symptom"]) for cause in result.causes] == [(module, symptom)]


def test_one_layer_in_a_narrower_type_is_no_arithmetic_of_the_whole_port(tmp_path):
    model, x = MODELS["transformer"]()
    port = copy.deepcopy(model)
    port.get_submodule("3.up").register_forward_hook(lambda _module, _inputs, output: output.bfloat16().float())
    assert blamed(growth(tmp_path, model, port, x)) == ["3.up"]


def test_the_example_finds_its_bug_and_the_line_that_calls_it(capsys):
    example.main()
    assert "find_faulty_module.py:22: unknown symptom in 3.act\n" in capsys.readouterr().out


def test_record_copes_with_nests_keywords_second_calls_and_changes_in_place(tmp_path):
    @dataclasses.dataclass
    class Result:
        first: object
        rest: object

    def run(self, x, *, more):
        return Result(self.act(self.act(x) - 1), {"a": (None, more["b"]), "c": self.act.forward(x.T)})

    model = Function(run, act=nn.ReLU(inplace=True))
    before = [dict(vars(module), _forward_hooks=0, _forward_pre_hooks=0) for module in model.modules()]
    saved = dumpdiff.load(recorded(model, tmp_path / "r.safetensors", torch.tensor([[-1.0, 3.0]]),
                                   more={"b": torch.tensor(True)}))
    assert [(name, value.tolist()) for name, value in saved.items()] == [
        ("(model).input.0", [[-1, 3]]), ("(model).input.1", True), ("act.input.0", [[-1, 3]]),
        ("act.output.0", [[0, 3]]), ("act#1.input.0", [[-1, 2]]), ("act#1.output.0", [[0, 2]]),
        ("act#2.input.0", [[0], [3]]), ("act#2.output.0", [[0], [3]]),
        ("(model).output.0", [[0, 2]]), ("(model).output.1", True), ("(model).output.2", [[0], [3]])]
    assert before == [dict(vars(module), _forward_hooks=0, _forward_pre_hooks=0) for module in model.modules()]
    assert not model.act._forward_hooks


def test_a_long_recording_that_ends_in_an_exception_is_kept(tmp_path):
    model = nn.Identity()
    with pytest.raises(ZeroDivisionError), dumpdiff.record(model, tmp_path / "r.safetensors"):
        for number in range(99, -1, -1):
            model(torch.tensor([1 / number]))
    assert os.listdir(tmp_path) == ["r.safetensors"]
    saved = dumpdiff.load(tmp_path / "r.safetensors")
    assert len(saved) == 198 and saved["(model)#98.output.0"] == [1]


RANK = """
import sys, torch, torch.distributed as dist, dumpdiff
from torch import nn
rank, folder, scale = int(sys.argv[1]), sys.argv[2], float(sys.argv[3])
dist.init_process_group("gloo", f"file://{folder}/meeting", rank=rank, world_size=2)
weights, x = torch.load(f"{folder}/model.pt")
share = slice(0, 40) if rank == 0 else slice(40, 96)
up, down = nn.Linear(1, 1, bias=False), nn.Linear(1, 1, bias=False)
up.weight.data, down.weight.data = weights["0.weight"][share] * (scale if rank else 1), weights["2.weight"][:, share]
class Reduce(nn.Module):
    def forward(self, y):
        y = y.float()
        dist.all_reduce(y)
        return y.bfloat16()
model = nn.Sequential(up, nn.GELU(), down, Reduce()).bfloat16()
with dumpdiff.record(model, f"{folder}/port.safetensors"), torch.no_grad():
    model(x.bfloat16())
dist.destroy_process_group()
"""


@pytest.mark.skipif(not torch.distributed.is_available() or not torch.distributed.is_gloo_available(), reason="no gloo")
@pytest.mark.parametrize("scale", [1, 1.2])
def test_a_tensor_parallel_run_on_gloo(tmp_path, scale):
    model = nn.Sequential(nn.Linear(32, 96, bias=False), nn.GELU(), nn.Linear(96, 32, bias=False), nn.Identity())
    x = torch.randn(20, 32)
    torch.save((model.state_dict(), x), tmp_path / "model.pt")
    ranks = [subprocess.Popen([sys.executable, "-B", "-c", RANK, str(rank), tmp_path, str(scale)],
                              env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}) for rank in range(2)]
    assert [rank.wait() for rank in ranks] == [0, 0]
    golden = recorded(model, tmp_path / "g.safetensors", x)
    result = dumpdiff.diff(golden, tmp_path / "port.safetensors", rule="growth")
    reasons = {row["name"]: row["reason"] for row in result.rows}
    assert "slices of 2 ranks, joined along axis 1" in reasons["0.output.0"]
    assert "added up" in reasons["2.output.0"] and "a copy on each" in reasons["3.output.0"]
    assert blamed(result) == ([] if scale == 1 else ["0"])
    assert reasons["0.output.0"].endswith("wrong on rank1") == (scale != 1)
    (tmp_path / "port.rank1.safetensors").unlink()
    assert dumpdiff.diff(golden, tmp_path / "port.safetensors", rule="growth").exit_status == 2


def test_diff_takes_the_flags_of_the_command(tmp_path):
    np.savez(tmp_path / "g.npz", a=np.ones(3), b=np.ones(3))
    np.savez(tmp_path / "t.npz", x_a=np.ones(3) * 1.01, x_b=np.zeros(3))
    assert dumpdiff.diff(tmp_path / "g.npz", tmp_path / "t.npz", map="x_*=*", rtol=0.1, only="a", out=tmp_path / "out")
    assert json.loads((tmp_path / "out/summary.json").read_text())["counts"]["pass"] == 1
    with pytest.raises(ValueError, match="takes no tolerance"):
        dumpdiff.diff(tmp_path / "g.npz", tmp_path / "t.npz", rule="growth", rtol=0.1)
    with pytest.raises(FileNotFoundError, match="absent"):
        dumpdiff.diff(tmp_path / "g.npz", tmp_path / "absent")

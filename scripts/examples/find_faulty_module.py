"""Plants a bug in the bfloat16 port of a small transformer, and finds the module that has it."""

import copy
import tempfile
from pathlib import Path

import dumpdiff
import torch
from torch import Tensor, nn


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm1, self.qkv, self.out = nn.LayerNorm(width), nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.norm2, self.up, self.down = nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.act: nn.Module = nn.GELU()

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(self.norm1(x)).chunk(3, -1)
        x = x + self.out(torch.softmax(q @ k.mT / q.shape[-1] ** 0.5, -1) @ v)
        result: Tensor = x + self.down(self.act(self.up(self.norm2(x))))
        return result


def transformer(blocks: int = 4, width: int = 64) -> nn.Module:
    return nn.Sequential(nn.Embedding(100, width), *(Block(width) for _ in range(blocks)), nn.LayerNorm(width))


def main() -> None:
    torch.manual_seed(0)
    model, tokens = transformer(), torch.randint(100, (2, 24))
    port = copy.deepcopy(model).bfloat16()
    port.get_submodule("3").add_module("act", nn.ReLU())
    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        reference, ported = Path(folder, "reference.safetensors"), Path(folder, "port.safetensors")
        with dumpdiff.record(model, reference):
            model(tokens)
        with dumpdiff.record(port, ported):
            port(tokens)
        print(dumpdiff.diff(reference, ported, rule="growth"))


if __name__ == "__main__":
    main()

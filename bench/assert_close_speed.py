"""Times dumpdiff.assert_close against torch.testing.assert_close, on the same tensors in one process."""

import argparse
import statistics
import time
from collections.abc import Callable

import torch

import dumpdiff

AssertClose = Callable[[torch.Tensor, torch.Tensor], None]


def seconds(assert_close: AssertClose, tested: torch.Tensor, golden: torch.Tensor, passes: bool) -> float:
    start = time.perf_counter()
    try:
        assert_close(tested, golden)
        passed = True
    except AssertionError:
        passed = False
    elapsed = time.perf_counter() - start
    if passed != passes:
        raise SystemExit(f"{assert_close.__module__} gave the wrong verdict")
    return elapsed


def report(case: str, tested: torch.Tensor, golden: torch.Tensor, passes: bool, repeats: int) -> None:
    rounds = [[seconds(function, tested, golden, passes) for function in (torch.testing.assert_close,
                                                                          dumpdiff.assert_close)]
              for _ in range(repeats)]
    theirs, ours = (statistics.median(times) for times in zip(*rounds))
    print(f"| {case} | {theirs * 1e3:.0f} ms | {ours * 1e3:.1f} ms | {theirs / ours:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--elements", type=int, default=64 << 20)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()

    golden = torch.randn(arguments.elements, generator=torch.Generator().manual_seed(0))
    tested = golden * (1 + 2e-7)
    print(f"{arguments.elements:,} float32 elements, PyTorch {torch.__version__} on {torch.get_num_threads()} threads, "
          f"median of {arguments.repeats}\n")
    print("| Case | PyTorch | dumpdiff | Ratio |\n|---|---|---|---|")
    report("close", tested, golden, True, arguments.repeats)
    tested[arguments.elements // 2] += 1
    report("one element wrong", tested, golden, False, arguments.repeats)
    report("all elements wrong", golden + 1, golden, False, arguments.repeats)


if __name__ == "__main__":
    main()

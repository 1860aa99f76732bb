import subprocess
import sys
import threading

import numpy as np
import pytest
import torch

import dumpdiff
from dumpdiff._arrays import elements_of

FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]


def passes(assert_close, *arguments, **options):
    try:
        assert_close(*arguments, **options)
    except AssertionError:
        return False
    return True


@pytest.mark.parametrize("dtype", FLOATS)
def test_default_tolerances_are_pytorchs(dtype):
    golden = torch.tensor([0.0, 1.0, -300.0], dtype=dtype)
    verdicts = set()
    for place in range(3):
        for exponent in range(-30, 4):
            tested = golden.clone()
            tested[place] += 2.0 ** exponent
            verdict = passes(dumpdiff.assert_close, tested, golden)
            assert verdict == passes(torch.testing.assert_close, tested, golden), (place, exponent)
            verdicts.add(verdict)
    assert verdicts == {True, False}


@pytest.mark.parametrize("name", [
    "bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64", "complex64",
    "complex128", "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz"])
def test_verdicts_on_random_inputs_are_pytorchs(name):
    dtype = getattr(torch, name, None) or pytest.skip("this PyTorch lacks the type")
    random = np.random.default_rng(1)
    verdicts = []
    for _ in range(600):
        golden, noise = random.normal(size=(2, 3, 2)) @ [1, 1j] * 10.0 ** random.integers(-6, 3, (2, 3))
        tested = golden + noise * 10.0 ** random.integers(-9, 1)
        if random.random() < 0.2 and (dtype.is_floating_point or dtype.is_complex):
            golden[0], tested[0] = random.choice([np.nan, np.inf, -np.inf, complex(1, np.nan), complex(np.inf, 1)], 2)
        if name == "bool":
            tested, golden = tested.round(), golden.round()
        sides = [torch.tensor(side if dtype.is_complex else side.real).to(dtype) for side in (tested, golden)]
        options = {"equal_nan": random.random() < 0.5}
        if random.random() < 0.3 and name != "bool" and "float8" not in name:
            options |= {"rtol": 2.0 ** random.integers(-20, -2), "atol": 2.0 ** random.integers(-12, 1)}
        verdicts.append(passes(dumpdiff.assert_close, *sides, **options))
        assert verdicts[-1] == passes(torch.testing.assert_close, *sides, **options), (sides, options)
    assert set(verdicts) == {True, False}


ONES = torch.ones(2, 3)
NAN = torch.tensor([float("nan")])
INF = torch.tensor([float("inf")])


@pytest.mark.parametrize("tested, golden, options", [
    (torch.tensor(1.0), torch.tensor(2.0), dict(rtol=0.5, atol=0)),  # the tolerance scales with the second argument
    (torch.tensor(2.0), torch.tensor(1.0), dict(rtol=0.5, atol=0)),
    (NAN, NAN, {}), (NAN, NAN, dict(equal_nan=True)), (NAN, INF, dict(equal_nan=True)), (INF, INF, {}), (INF, -INF, {}),
    (ONES, ONES.double(), {}), (ONES, ONES.double(), dict(check_dtype=False)),
    (ONES, ONES[0], {}), (ONES, ONES.T, {}), (ONES[:0], ONES[:0], {}),
    (ONES, ONES.T.contiguous().T, {}), (ONES, ONES.T.contiguous().T, dict(check_stride=True)),
    (ONES.to_sparse(), ONES.to_sparse(), {}), (ONES.to_sparse(), ONES, {}),
    (ONES.to_sparse(), ONES, dict(check_layout=False)),
    (torch.nn.Parameter(ONES), ONES, {}), (ONES.bool(), ONES.bool(), {}), (ONES.bool(), ~ONES.bool(), {}),
    (torch.tensor([2**53]), torch.tensor([2**53 + 1]), {}),
    (torch.tensor([3]), torch.tensor([4]), dict(rtol=0, atol=1)),
    (ONES * 1j, ONES * 1j, {}), ((ONES * 1j).conj(), ONES * 1j, {}), ((ONES * 1j).conj(), ONES * -1j, {}),
    (np.array([1j, 0, 2])[::2], np.array([1j, 2]), {}), (np.array(1j), np.array(2j), {}),
    (torch.quantize_per_tensor(ONES, 0.5, 0, torch.qint8), torch.quantize_per_tensor(ONES, 0.25, 0, torch.qint8), {}),
    (1.0, 1.0 + 1e-9, {}), (1.0, 1.001, {}), (1, 1.0, {}), (True, False, {}), (None, None, {}),
    ([ONES, {"a": 1}], (ONES, {"a": 1}), {}), ([ONES, {"a": 1}], [ONES, {"a": 2}], {}),
    (np.float32(1), np.float32(1.000001), {}), (np.float32(1), 1.0, {}), (np.int8(1), 1, {}), (np.int8(1), 1.0, {}),
    ([ONES], [ONES, ONES], {}), ({"a": 1}, {"b": 1}, {}),
])
def test_verdict_is_pytorchs(tested, golden, options):
    expected = passes(torch.testing.assert_close, tested, golden, **options)
    assert passes(dumpdiff.assert_close, tested, golden, **options) == expected
    assert passes(dumpdiff.assert_close, actual=tested, expected=golden, **options) == expected


def test_failure_shows_the_item_the_symptom_and_the_worst_elements():
    golden = torch.arange(1.0, 65.0).reshape(8, 8)
    with pytest.raises(AssertionError, match=r"(?s)^Item \['y'\]\[0\].*scaled.*\n  \[7,7\] golden 64, tested 128,"):
        dumpdiff.assert_close({"y": [golden * 2]}, {"y": [golden]})
    with pytest.raises(AssertionError, match="^mine$"):
        dumpdiff.assert_close(1, 2, msg="mine")
    with pytest.raises(AssertionError, match="^layer 3: int64"):
        dumpdiff.assert_close(1, 2, msg=lambda message: f"layer 3: {message}")


def test_a_comparison_says_where():
    golden = np.arange(1.0, 65.0).reshape(8, 8)
    tested = golden.copy()
    tested[:, 6:] = 7
    result = dumpdiff.compare(golden=golden, tested=tested)
    assert (result.symptom, result.where, result.weak) == ("fill", "[:, 6:8]", False)
    assert "[:, 6:8]" in result.message


def odd_views():
    array = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
    packed = np.zeros(24, dtype=[("pad", "u1"), ("value", "f4")])
    packed["value"] = array.ravel()
    unaligned = np.frombuffer(b"\0" + array.tobytes(), np.float32, offset=1)
    tensor = torch.from_numpy(array).bfloat16()
    return [array.T, array[::-1, :, ::-2], array.astype(">f4"), np.broadcast_to(array[0, 0], (5, 4)), packed["value"],
            unaligned, array[1, 2, 3], tensor.permute(2, 0, 1), tensor[:, 1:, ::2], tensor[0, 0].expand(3, 4)]


@pytest.mark.parametrize("view", odd_views())
def test_any_layout_is_read_in_logical_order(view):
    golden = np.array(view.tolist())
    assert dumpdiff.compare(golden=golden, tested=view, rule="exact")
    golden.flat[-1] += 1
    (wrong,) = dumpdiff.compare(golden=golden, tested=view, rule="exact").worst
    assert wrong.index == tuple(extent - 1 for extent in golden.shape)


def test_data_is_not_copied():
    array = np.ones((4, 6), np.float16)
    tensor = torch.ones(4, 6, dtype=torch.bfloat16, requires_grad=True)
    for view in (array, array.T, array[1:, ::2]):
        assert elements_of(view).bits.ctypes.data == view.ctypes.data
    for view in (tensor, tensor.T, tensor[1:, ::2]):
        assert elements_of(view).bits.ctypes.data == view.data_ptr()


def test_other_threads_run_meanwhile():
    big = np.broadcast_to(np.ones(1 << 16, np.float32), (1 << 10, 1 << 16))
    stop = threading.Event()

    def compare_until_stopped():
        for _ in range(50):
            if stop.is_set():
                return
            dumpdiff.assert_close(big, big)
        exhausted.append(True)

    exhausted = []
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so this thread runs again only if the other one gives up the GIL, or ends
    try:
        thread = threading.Thread(target=compare_until_stopped)
        thread.start()
        stop.set()
        thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert not exhausted


def test_compare_returns_the_statistics():
    generator = np.random.default_rng(0)
    golden, tested = generator.normal(size=(2, 1000))
    result = dumpdiff.compare(golden=golden, tested=tested, rtol=0, atol=1, worst=3)
    error = np.abs(tested - golden)
    assert not result and (result.total, result.warn) == (1000, np.sum(error > 1))
    assert (result.max_abs, result.mae) == pytest.approx((error.max(), error.mean()))
    assert result.cosine == pytest.approx(golden @ tested / np.linalg.norm(golden) / np.linalg.norm(tested))
    assert [wrong.index[0] for wrong in result.worst] == list(np.argsort(-error)[:3])
    assert dumpdiff.compare(golden=golden, tested=tested, rtol=0, atol=result.needed_tolerance)
    assert dumpdiff.compare(golden=np.uint64(2**64 - 1), tested=np.uint64(0)).worst[0].golden == 2**64 - 1


def test_what_cannot_be_compared_is_refused():
    for tested, golden in [("a", "a"), (object(), object()), (np.array([1j]), np.array([[0.0, 1.0]]))]:
        with pytest.raises(TypeError):
            dumpdiff.assert_close(tested, golden, check_dtype=False)
    with pytest.raises(TypeError):
        dumpdiff.assert_close(ONES)
    for options in (dict(rule="nearly"), dict(rtol=float("nan")), dict(atol=-1), dict(rule="exact", atol=1)):
        with pytest.raises(ValueError):
            dumpdiff.assert_close(ONES, ONES, **options)


def test_pytorch_is_optional():
    code = "import sys; sys.modules['torch'] = None; import dumpdiff; dumpdiff.assert_close([1.0], [1.0])"
    subprocess.run([sys.executable, "-c", code], check=True)

"""The Python package on PyTorch's and CuPy's arrays, against their own functions."""

import gc

import dda
import numpy as np
import pytest
from tools import HERE, need_gpu

own = dda.compile(HERE / "programs.dda")


@pytest.fixture(params=["cpu", "cuda"])
def tensors(request):
    """PyTorch, and a maker of random tensors. A GPU is used on a stream of its own."""
    torch = need_gpu("torch") if request.param == "cuda" else pytest.importorskip("torch")
    with torch.cuda.stream(torch.cuda.Stream() if request.param == "cuda" else None):
        yield torch, lambda *shape: torch.randn(shape, device=request.param)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "int64"])
def test_pytorch_sorts(tensors, dtype):
    torch, random = tensors
    keys = (random(33, 100).abs() * 99).to(getattr(torch, dtype))
    expected = torch.sort(keys, stable=True)
    assert dda.sort(keys).equal(expected.values) and dda.argsort(keys).equal(expected.indices)
    values, indices = dda.topk(keys, 4)
    assert (values.dtype, values.device) == (keys.dtype, keys.device)
    assert values.equal(torch.topk(keys, 4).values) and keys.gather(1, indices).equal(values)


def test_pytorch_views(tensors):
    torch, random = tensors
    for view in [random(100, 33).T, random(33, 200)[:, ::2], random(3301)[1:].view(33, 100), random(0, 100)]:
        assert dda.sort(view).equal(torch.sort(view).values)
    keys = random(100, 33)
    assert dda.sort(keys, 0).equal(torch.sort(keys, 0).values)
    signal = torch.complex(random(5, 16), random(5, 16)).conj()
    torch.testing.assert_close(dda.compile("std::fft").fft(signal), torch.fft.fft(signal.cpu()).to(signal.device))


def test_pytorch_booleans_long_rows_and_medians(tensors):
    torch, random = tensors
    for keys in [random(33, 100) < 0, random(100_003)]:
        expected = torch.sort(keys, stable=True)
        assert dda.sort(keys).equal(expected.values) and dda.argsort(keys).equal(expected.indices)
    image = random(40, 50)
    np.testing.assert_array_equal(dda.median_filter(image).cpu(), dda.median_filter(image.cpu().numpy()))


def test_pytorch_gradients(tensors):
    torch, random = tensors
    keys = random(33, 100).requires_grad_()
    ours, theirs = (torch.autograd.grad(top(keys, 4)[0].sum(), keys)[0] for top in (dda.topk, torch.topk))
    assert ours.equal(theirs)
    with pytest.raises(dda.DataError, match="detach"):
        dda.median_filter(keys)
    with torch.no_grad():
        assert dda.sort(keys).equal(torch.sort(keys).values)


def test_pytorch_workspace_literals_and_errors(tensors):
    torch, random = tensors
    xs = (random(7, 131) * 99).short()
    for found, expected in zip(own.spread(xs, 3), own.spread(xs.cpu().numpy(), 3), strict=True):
        np.testing.assert_array_equal(found.cpu().numpy(), expected)
    with pytest.raises(dda.ProgramError, match="index-out-of-range"):
        own.pick(random(2).double(), [0, 2])
    with pytest.raises(dda.DataError, match="one framework"):
        own.pick(random(2).double(), np.zeros(2, "i4"))


def test_pytorch_work_follows_the_callers_stream():
    torch = need_gpu("torch")
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        keys = torch.zeros(33, 100, device="cuda")
        # PyTorch itself waits when it first loads a kernel, or first allocates for a stream.
        dda.sort(keys.add_(0)), torch.cuda.synchronize()
        torch.cuda._sleep(2_000_000_000)
        found = dda.sort(keys.add_(1))
        assert not stream.query(), "the call waited"
        assert found.eq(1).all()


def test_a_pytorch_graph_captures_warm_and_cold_calls_and_outlives_the_program():
    torch = need_gpu("torch")
    keys, xs = torch.zeros(33, 100, device="cuda"), torch.zeros(7, 131, dtype=torch.int16, device="cuda")
    program, graph = dda.compile("std::odd_even_merge"), torch.cuda.CUDAGraph()
    dda.topk(keys, 4), own.spread(xs, 3)
    with torch.cuda.graph(graph):
        top, spread, merged = dda.topk(keys, 4)[0], own.spread(xs, 3)[1], program.sort(xs)
    del program
    gc.collect()
    for _ in range(2):
        keys.normal_(), xs.random_(999), graph.replay()
        assert top.equal(torch.topk(keys, 4).values) and merged.equal(torch.sort(xs).values)
        assert spread.equal(xs.amax(1) - xs.amin(1))


def test_cupy_on_a_stream_of_its_own():
    cupy = need_gpu("cupy")
    host = np.random.default_rng(0).random((66, 200), "f4")
    with cupy.cuda.Stream(non_blocking=True):
        whole = cupy.asarray(host)
        for view in [
            lambda a: a[:33, :100].copy(),
            lambda a: a[::2, ::-2],
            lambda a: a.ravel()[1:3301].reshape(33, 100),
        ]:
            found = dda.sort(view(whole))
            assert isinstance(found, cupy.ndarray)
            np.testing.assert_array_equal(found.get(), np.sort(view(host)))
        keys = whole[:33, :100]
        np.testing.assert_array_equal(dda.argsort(keys).get(), cupy.argsort(keys).get())
        np.testing.assert_array_equal(dda.topk(keys, 4)[0].get(), cupy.sort(keys).get()[:, :-5:-1])
        xs = (host[:7, :131] * 99).astype("i2")
        np.testing.assert_array_equal(own.spread(cupy.asarray(xs), 3)[0].get(), own.spread(xs, 3)[0])
        assert dda.sort(whole[:0]).shape == (0, 200)


def test_cupy_types():
    cupy, bfloat16 = need_gpu("cupy"), pytest.importorskip("ml_dtypes").bfloat16
    host = np.random.default_rng(0).normal(size=(33, 100))
    for keys in [host < 0, host.astype(bfloat16), host.astype("f2")]:
        found = dda.sort(cupy.asarray(keys)).get()
        assert found.dtype == keys.dtype
        np.testing.assert_array_equal(found.astype("f4"), np.sort(keys.astype("f4")))


@pytest.mark.parametrize("non_blocking", [True, False])
def test_a_cupy_graph_captures_warm_and_cold_calls_and_keeps_their_memory(non_blocking):
    cupy, program = need_gpu("cupy"), dda.compile(HERE / "programs.dda")
    host = np.random.default_rng(0).integers(0, 99, (7, 131), "i2")
    with cupy.cuda.Stream(non_blocking=non_blocking) as stream:
        xs = cupy.zeros(host.shape, "i2")
        dda.sort(xs, 0)
        stream.begin_capture()
        columns, gaps = dda.sort(xs, 0), program.spread(xs, scale=3)[0]
        graph = stream.end_capture()
        later = [cupy.zeros(bytes, "u1") for bytes in [4096, 2048, 512] * 4]
        xs.set(host), graph.launch(stream)
        np.testing.assert_array_equal(columns.get(), np.sort(host, 0))
        np.testing.assert_array_equal(gaps.get(), own.spread(host, 3)[0])
        assert not any(array.get().any() for array in later)


def test_a_program_may_be_dropped_while_a_graph_is_captured():
    torch = need_gpu("torch")
    keys, program = torch.rand(33, 100, device="cuda"), dda.compile("std::odd_even_merge")
    program.sort(keys), dda.sort(keys)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        del program
        gc.collect()
        found = dda.sort(keys)
    graph.replay()
    assert found.equal(torch.sort(keys).values)

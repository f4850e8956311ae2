"""The Python package on NumPy arrays, against NumPy and SciPy."""

import multiprocessing
import pickle
import sys
import threading

import dda
import ml_dtypes
import numpy as np
import pytest
from scipy import ndimage
from tools import HERE, ROOT, code_blocks, in_parallel

random = np.random.default_rng(7)
own = dda.compile(HERE / "programs.dda")


def keys(shape, dtype="f4"):
    """With ties, and with NaN and the infinities among floats."""
    array = random.integers(1, 50, shape).astype(dtype)
    if array.dtype.kind not in "iu":
        array.flat[::7] = np.resize(np.array([np.nan, np.inf, -np.inf, -3]), array.flat[::7].shape)
    return array


def assert_same(found, expected):
    assert type(found) is np.ndarray
    np.testing.assert_array_equal(found, expected, strict=True)


def test_the_example_in_the_docs():
    exec(code_blocks("python.md", "python")[0], {})


@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", "u8", "f2", "f8"])
def test_sort_of_each_width(dtype):
    array = keys((5, 11), dtype)
    assert_same(dda.sort(array), np.sort(array))


@pytest.mark.parametrize("axis", [0, 1, -1, None])
def test_the_axis_is_numpys(axis):
    array = keys((3, 4, 5))
    before = array.copy()
    assert_same(dda.sort(array, axis), np.sort(array, axis))
    assert_same(dda.argsort(array, axis), np.argsort(array, axis, stable=True))
    values, indices = dda.topk(array, 2, axis, largest=False)
    assert_same(indices, np.argsort(array, axis, stable=True).take([0, 1], axis))
    assert_same(values, np.take_along_axis(array, indices, axis))
    assert_same(array, before)


def test_ties_keep_their_order_descending():
    array = keys((6, 70), "i4")
    order = np.argsort(-array, stable=True)
    assert_same(dda.argsort(array, descending=True), order)
    assert_same(dda.sort(array, descending=True), np.sort(array)[:, ::-1])
    assert_same(dda.topk(array, np.int64(5))[1], order[:, :5])


@pytest.mark.parametrize(
    ("shape", "size", "axis"),
    [
        ((6, 7), 3, None),
        ((6, 7), (2, 3), None),
        ((9,), 4, None),
        ((2,), 7, None),
        ((4, 5, 3), 3, (0, 1)),
        ((4, 5, 3), (1, 3), (-1, 0)),
        ((4, 5), 3, 0),
    ],
)
def test_median_filter(shape, size, axis):
    image, window = keys(shape, "u1"), np.ones(len(shape), int)
    window[slice(None) if axis is None else np.array(axis)] = size
    assert_same(dda.median_filter(image, size, axis), ndimage.median_filter(image, window, mode="nearest"))


def test_booleans():
    array = keys((4, 9), "u1") < 25
    assert_same(dda.sort(array, 0), np.sort(array, 0))
    assert_same(dda.argsort(array), np.argsort(array, stable=True))
    assert_same(dda.topk(array, 2)[0], np.sort(array)[:, :-3:-1])
    assert_same(dda.median_filter(array), ndimage.median_filter(array, 3, mode="nearest"))


@pytest.mark.parametrize(("shape", "dtype"), [((100_003,), "f4"), ((4097,), "f8"), ((3, 70_001), "i2")])
def test_rows_long_enough_for_the_hybrid_sort(shape, dtype):
    array = keys(shape, dtype)
    unaligned = np.frombuffer(b"\0" + array.tobytes(), dtype, offset=1).reshape(shape)
    assert_same(dda.sort(unaligned), np.sort(array))
    assert_same(dda.sort(array, descending=True), np.sort(array)[..., ::-1])
    assert_same(dda.argsort(array), np.argsort(array, stable=True))
    assert_same(dda.argsort(array, descending=True), np.argsort(-np.nan_to_num(array, nan=99, posinf=98), stable=True))
    assert dda.sort(np.zeros((0, 70_001), dtype)).shape == (0, 70_001)


def test_any_layout_in_memory():
    whole = keys((10, 22))
    frozen = whole[:5, :11].copy()
    frozen.flags.writeable = False
    unaligned = np.frombuffer(b"\0" + frozen.tobytes(), "f4", offset=1).reshape(5, 11)
    views = [whole[::2, ::-2], np.asfortranarray(frozen), np.broadcast_to(frozen[0], (5, 11)), frozen.astype(">f4")]
    for array in [frozen, unaligned, *views]:
        assert_same(dda.sort(array), np.sort(array).astype("f4"))


def test_bfloat16():
    array = keys((5, 11))
    found = dda.sort(array.astype(ml_dtypes.bfloat16))
    assert found.dtype == ml_dtypes.bfloat16
    assert_same(found.astype("f4"), np.sort(array))


@pytest.mark.parametrize("shape", [(0,), (0, 3), (3, 0), (1,)])
def test_nothing_to_sort(shape):
    assert_same(dda.argsort(np.zeros(shape)), np.zeros(shape, np.int64))
    assert dda.topk(np.zeros(shape), 0)[0].shape == (*shape[:-1], 0)


def test_programs_from_modules_files_and_text():
    signal = (random.normal(size=(3, 8)) + 1j).astype("c16")
    np.testing.assert_allclose(dda.compile("std::fft").fft(signal), np.fft.fft(signal), atol=1e-12)
    assert dda.compile(str(ROOT / "examples/hadamard.dda"))([1, 0, 1, 0]).tolist() == [2, 2, 0, 0]
    assert dda.compile("use std::scan::scan;", threads=1)["scan"]([3, 1, 4], op="max").tolist() == [3, 3, 4]
    assert {"pick", "spread", "weigh"} <= set(own)


def test_programs_can_be_pickled():
    program, spread = pickle.loads(pickle.dumps((own, own.spread)))
    assert list(program) == list(own) and spread([1, 4], 1)[1] == 3


def test_a_setting_may_have_any_name():
    assert dda.compile("compute main(x: i32, self: i32) -> i32 { x + self }")(1, self=2) == 3


def test_tuples_are_an_array_a_component():
    first, second = dda.compile("std::bitonic").sort(np.array([2, 1, 2, 1]), np.array([0.5, 9, 0, 3]))
    assert (first.tolist(), second.tolist()) == ([1, 1, 2, 2], [3, 9, 0, 0.5])


def test_literals_take_the_type_that_is_needed():
    xs = np.array([[3, 1, 2], [9, 0, 0]], np.int16)
    for arguments, settings in [((2,), {}), ((np.int16(2),), {}), ((), {"scale": 2})]:
        gaps, spread = own.spread(xs, *arguments, **settings)
        assert (gaps.tolist(), spread.tolist()) == ([[-3, 2, 7], [-18, 0, 27]], [2, 9])
    assert own.weigh([0, 1, 2], weights=[1e-7, -float("inf"), 2.5])[1].tolist() == [True, False, True]
    assert dda.compile("std::sort").sort([2, 1], T=np.uint8).dtype == np.uint8
    assert dda.compile("std::sort").sort([np.float32([2, 1])] * 2).dtype == np.float32
    for wrong, why in [(2.5, "must be of i16"), (1 << 20, "out of bounds")]:
        with pytest.raises(dda.DataError, match=why):
            own.spread(xs, wrong)


def test_a_pipeline_whose_data_says_how_often_it_loops():
    program = dda.compile(
        "use std::scan::cumsum;\n"
        "compute main<n>(xs: [i64; n], times: int) -> [i64; n] { fold ys = xs for _ in 0..times { cumsum(ys) } }"
    )
    assert [program([1, 1, 1], times).tolist() for times in (1, 2)] == [[1, 2, 3], [1, 3, 6]]


def test_errors_carry_the_rendered_diagnostic():
    with pytest.raises(dda.ProgramError, match=r"(?s)error\[unknown-name\].*<source>:1:31.*\^ not found") as caught:
        dda.compile("compute main(x: i32) -> i32 { y }")
    assert pickle.loads(pickle.dumps(caught.value)).code == "unknown-name"
    with pytest.raises(dda.ProgramError, match=r"(?s)index-out-of-range.*programs\.dda.*raised here"):
        own.pick(np.zeros(2), np.array([0, 2], "i4"))
    assert own.pick(np.array([1.0, 2.0]), np.array([1, 0], "i4")).tolist() == [2, 1]


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda: dda.compile("absent.dda"), dda.Error, "absent.dda"),
        (lambda: dda.compile("fn f() -> int {" + "(" * 100_000), dda.ProgramError, "error"),
        (lambda: dda.compile("std::sort", threads=0), dda.UsageError, "at least 1"),
        (lambda: dda.compile("std::bitonic")(np.zeros(3)), dda.ProgramError, "length"),
        (lambda: own["peck"], dda.UsageError, "no computation `peck`.*`pick`"),
        (lambda: own.peck, AttributeError, "no computation `peck`"),
        (lambda: own(np.zeros(2)), dda.UsageError, "choose one"),
        (lambda: own.pick(np.zeros(2)), dda.UsageError, "takes 2 inputs"),
        (lambda: own.pick(np.zeros(2), np.zeros(2)), dda.DataError, "`at` needs i32"),
        (lambda: own.pick([1], [0], m=1), dda.UsageError, "no size, type or parameter `m`"),
        (lambda: own.pick([1], [0], n=0.5), dda.UsageError, "not an integer"),
        (lambda: own.pick([1], at=np.zeros(1)), dda.UsageError, "arrays go by position"),
        (lambda: dda.sort(np.array(["a"])), dda.DataError, "no kernels for <U1"),
        (lambda: dda.sort(np.zeros(2, complex)), dda.DataError, "bounded by `ord`"),
        (lambda: dda.sort(np.ma.masked_equal([1, 2], 1)), dda.DataError, "mask"),
        (lambda: dda.sort(np.zeros(2), 1), np.exceptions.AxisError, "out of bounds"),
        (lambda: dda.topk(np.zeros(2), 3), dda.UsageError, "from 0 to"),
        (lambda: dda.median_filter(np.zeros(2), (3, 3)), dda.UsageError, "a window has"),
        (lambda: dda.sort(np.zeros(5000, complex)), dda.DataError, "no order"),
    ],
)
def test_wrong_calls(call, error, text):
    with pytest.raises(error, match=text):
        call()


def test_the_interpreters_lock_is_released():
    """With switching all but off, another thread can run only while a call has released the lock."""
    array, ready, ran = keys((64, 1024)), threading.Lock(), []
    routine = dda.compile("std::sort").sort
    routine(array)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        with ready:
            other = threading.Thread(target=lambda: ready.acquire() and ran.append(True))
            other.start()
        assert any(routine(array) is not None and ran for _ in range(10_000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def sorts_a_large_batch(seed):
    array = np.random.default_rng(seed).random((256, 1024), "f4")
    return all((dda.sort(array, axis) == np.sort(array, axis)).all() for axis in (-1, None))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_threads_and_forks_share_compiled_code():
    assert all(in_parallel(sorts_a_large_batch, range(8)))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(sorts_a_large_batch, [0]).get(60)
        assert pool.apply_async(dda.sort, [[2, 3, 1]]).get(60).tolist() == [1, 2, 3]

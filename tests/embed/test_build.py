"""`dda build`: what it writes must compile, and give what `dda run` does, for any batch."""

import ctypes
import re
from dataclasses import replace

import numpy as np
import pytest
from built import CASES, FAULT, FORMS, INVALID, Case, cpu_library, cuda_on_the_mock
from tools import in_parallel, need_nvcc, run

NAMED = {case.name: case for case in CASES}


@pytest.fixture(scope="module", autouse=True)
def results_of_dda_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    in_parallel(lambda case: case.prepare(folder), CASES)


@pytest.fixture(scope="module", params=FORMS)
def functions(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param.__name__)
    return dict(zip(NAMED, in_parallel(lambda case: request.param(case, folder), CASES), strict=True))


def assert_same(found, expected):
    """Complex numbers may differ in their last places where targets fuse operations differently."""
    if expected.dtype.kind == "c":
        np.testing.assert_allclose(found, expected, atol=1e-5)
    else:
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("name", NAMED)
def test_every_batch_gives_what_dda_run_does(functions, name):
    case, function = NAMED[name], functions[name]
    for batch in case.batches:
        inputs = [function.memory.put(array) for array in case.rows(batch)]
        outputs = [function.memory.put(np.ones_like(array[:batch])) for array in case.expected]
        assert function([address for address, _ in inputs + outputs], batch) == 0
        for (_, read), expected in zip(outputs, case.expected, strict=True):
            assert_same(read(), expected[:batch])
        for (_, read), given in zip(inputs, case.rows(batch), strict=True):
            np.testing.assert_array_equal(read(), given)


@pytest.mark.parametrize("bad_row", [0, 4096])
def test_an_error_of_the_program_is_returned_and_forgotten(functions, bad_row):
    function, (xs, at) = functions["pick"], NAMED["pick"].data
    bad = at.copy()
    bad[bad_row, 2] = 1 << 30
    for indices, code in [(bad, FAULT), (at, 0)]:
        arrays = [function.memory.put(array) for array in (xs, indices, xs)]
        assert function([address for address, _ in arrays], len(xs)) == code


def test_a_sorter_runs_in_place(functions):
    function, keys = functions["tiled"], NAMED["tiled"].data[0]
    address, read = function.memory.put(keys)
    assert function([address, address], len(keys)) == 0
    np.testing.assert_array_equal(read(), np.sort(keys))


def test_bad_pointers_are_refused(functions):
    function = functions["pick"]
    address, _ = function.memory.put(np.zeros(100))
    assert function([None, None, None], 0) == 0
    assert function([address, address, None], 1) == INVALID
    assert function([address, address, address + 400], 1 << 62) == INVALID
    if hasattr(function.library, "pick_workspace_size"):
        assert function([address, address + 80, address + 401], 1) == INVALID
        assert function([address, address + 80, address + 16], 1) == INVALID


def test_on_a_cpu_an_output_may_overlap_an_input(tmp_path):
    case = NAMED["window"]
    function, images = cpu_library(case, tmp_path), case.data[0]
    address, read = function.memory.put(np.concatenate([images, images[:1]]))
    assert function([address, address + images[0].nbytes], len(images)) == 0
    np.testing.assert_array_equal(read()[1:], case.expected[0])


def test_threads_share_a_large_batch_and_callers_share_a_library(tmp_path):
    function = cpu_library(Case("large", "std::sort -D n=70001 --type u32", [], ()), tmp_path)

    def sorts(batch):
        keys = np.random.default_rng(batch).integers(0, 1 << 32, (batch, 70001), np.uint32)
        expected = np.sort(keys)
        return function([keys.ctypes.data] * 2, batch) == 0 and (keys == expected).all()

    assert all(in_parallel(sorts, [1, 9, 2, 5]))


def test_libraries_link_together_with_nothing_of_dda(tmp_path):
    for name in ["tiled", "small"]:
        NAMED[name].emit("lib", tmp_path)
    NAMED["fourier"].emit("lib", tmp_path, "--arch", "sm_90")
    (tmp_path / "main.c").write_text(
        '#include "tiled.h"\n#include "small.h"\n#include "fourier.h"\n'
        "int main(void) { return tiled(0, 0, 0) || small(0, 0, 0) || fourier(0, 0, 0, 0, 0); }\n"
    )
    archives = ["libtiled.a", "libsmall.a", "libfourier.a", "-lpthread", "-lm", "-ldl"]
    for compiler in [["cc", "-std=c99", "main.c"], ["g++", "-x", "c++", "main.c", "-x", "none"]]:
        run(*compiler, "-Wall", "-Wextra", "-Wpedantic", "-Werror", *archives, cwd=tmp_path)
        run(tmp_path / "a.out")
    assert run("nm", "-D", "--defined-only", "-j", tmp_path / "libtiled.so").split() == ["tiled"]
    assert set(re.findall(r"NEEDED +lib(\w+)", run("objdump", "-p", tmp_path / "libfourier.so"))) <= {
        "c",
        "dl",
        "pthread",
    }


def test_nvcc_compiles_several_files_as_one_with_no_warning(tmp_path):
    names = ["top", "fourier", "flood", "pick", "weigh", "nothing"]
    in_parallel(lambda name: replace(NAMED[name], build="--batch 1").emit("cuda", tmp_path / f"{name}.cu"), names)
    (tmp_path / "all.cu").write_text("".join(f'#include "{name}.cu"\n' for name in names))
    run(need_nvcc(), "-arch=sm_80", "-Werror", "all-warnings", "-c", "all.cu", cwd=tmp_path)


@pytest.mark.parametrize("name", ["small", "top", "fourier", "pick", "weigh"])
def test_the_device_function_computes_a_row(tmp_path, name):
    case = replace(NAMED[name], build="--batch 1")
    count = len(case.data) + len(case.expected)
    wrapper = f"""
        struct Any {{ void *at; template <class T, int N> using Array = T[N];
                      template <class T, int N> operator Array<T, N> &() const {{ return *(T(*)[N])at; }} }};
        extern "C" void on_row(Any *rows) {{ {name}_row({", ".join(f"rows[{i}]" for i in range(count))}); }}"""
    on_row = cuda_on_the_mock(case, tmp_path, wrapper).library.on_row
    for row in range(20):
        outputs = [np.ones_like(array[row : row + 1]) for array in case.expected]
        arrays = [array[row : row + 1] for array in case.data] + outputs
        on_row((ctypes.c_void_p * count)(*(array.ctypes.data for array in arrays)))
        for found, expected in zip(outputs, case.expected, strict=True):
            assert_same(found[0], expected[row])


def test_listings_assemble_with_their_tables(tmp_path):
    need_nvcc()
    case = NAMED["rows"]
    case.emit("asm", tmp_path / "rows.s", "--batch", "100")
    run("cc", "-c", "rows.s", cwd=tmp_path)
    assert re.search(r" T rows_kernel0\n.* R rows_table\d", run("nm", tmp_path / "rows.o"), re.S)
    case.emit("ptx", tmp_path / "rows.ptx", "--arch", "sm_90")
    run("ptxas", "-arch=sm_90", "rows.ptx", cwd=tmp_path)
    for target, triple in [("--cpu=aarch64", "aarch64"), ("--target=cuda", "nvptx64")]:
        case.emit("llvm", tmp_path / "rows.ll", target)
        assert f'target triple = "{triple}' in (tmp_path / "rows.ll").read_text()

"""Built CUDA code beside `--target cuda`, and what a Python call adds to its kernel.

python3 tests/bench/embedded.py target/release/dda

Needs a GPU, nvcc, PyTorch, CuPy and the installed Python package.
"""

import ctypes
import functools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import cupy
import dda
import torch

REPEAT = 9


class Work(NamedTuple):
    module: str
    name: str
    sizes: dict[str, int]
    scalar: str
    # The batch, then a row.
    shape: tuple[int, ...]


WORK = [
    Work("std::bitonic", "sort", {"h": 5}, "i32", (2**21, 32)),
    Work("std::bitonic", "sort", {"h": 10}, "i32", (2**16, 1024)),
    Work("std::sort", "sort", {"n": 1000}, "f32", (67_108, 1000)),
    Work("std::sort", "sort", {"n": 100}, "f32", (10_000, 100)),
    Work("std::bitonic", "sort", {"h": 22}, "i32", (1, 2**22)),
    Work("std::select", "top_k", {"n": 256, "k": 8}, "f32", (2**18, 256)),
    Work("std::select", "median_filter", {"rows": 8192, "cols": 8192}, "u8", (1, 8192, 8192)),
    Work("std::fft", "fft", {"h": 10}, "c64", (2**15, 1024)),
]


def build(command: str, work: Work, folder: Path) -> list[Path]:
    """The .cu file and the library, each as a shared library. Only a lone row is built for its batch."""
    arch = "--arch=sm_{}{}".format(*torch.cuda.get_device_capability())
    building = [command, "build", work.module, arch, f"-e{work.name}", f"--type={work.scalar}", "--name=work"]
    building += [f"-D{name}={size}" for name, size in work.sizes.items()] + ["--batch=1"] * (work.shape[0] == 1)
    folder.mkdir()
    for step in [
        [*building, "--emit=cuda", "-o", "work.cu"],
        ["nvcc", arch[1:], "-shared", "-Xcompiler=-fPIC", "work.cu", "-o", "cu.so"],
        [*building, "--emit=lib", "-o", "."],
    ]:
        subprocess.run(step, cwd=folder, check=True)
    return [folder / "cu.so", folder / "libwork.so"]


def on_the_device(call: Callable[[], object]) -> float:
    """The milliseconds of one call, replayed in a CUDA graph between events of that graph, as `dda bench` has it."""
    start, end = (torch.cuda.Event(enable_timing=True, external=True) for _ in range(2))
    call()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        start.record()
        call()
        end.record()
    times = []
    for _ in range(REPEAT + 1):
        graph.replay()
        torch.cuda.synchronize()
        times.append(start.elapsed_time(end))
    return float(statistics.median(times[1:]))


def built_code(work: Work, libraries: list[Path]) -> str:
    """The Python package runs the very kernels of `--target cuda`, so all three are timed alike, on the same data."""
    dtype = {"i32": torch.int32, "u8": torch.uint8, "f32": torch.float32, "c64": torch.complex64}[work.scalar]
    data = torch.empty(work.shape, dtype=dtype, device="cuda")
    data = data.normal_() if dtype.is_floating_point or dtype.is_complex else data.random_()
    compiled = functools.partial(dda.compile(work.module)[work.name], data, **work.sizes)
    expected = result if isinstance(result := compiled(), tuple) else (result,)
    base = on_the_device(compiled)
    times = [launcher_ms(ctypes.CDLL(str(path)), data, expected) for path in libraries]
    cells = [f"{base:.3g}", *(f"{ms:.3g} ({base / ms:.2f}x)" for ms in times)]
    return f"| `{work.name}` | {work.scalar} {' x '.join(map(str, work.shape))} | {' | '.join(cells)} |"


def launcher_ms(library: ctypes.CDLL, data: "torch.Tensor", expected: tuple["torch.Tensor", ...]) -> float:
    batch, outputs = ctypes.c_size_t(len(data)), [torch.zeros_like(output) for output in expected]
    library.work_workspace_size.restype = ctypes.c_size_t
    workspace = data.new_empty(library.work_workspace_size(batch), dtype=torch.uint8)
    *arrays, scratch = (ctypes.c_void_p(array.data_ptr()) for array in [data, *outputs, workspace])

    def call() -> None:
        if code := library.work(*arrays, batch, scratch, ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)):
            raise RuntimeError(f"{library} returned {code}")

    ms = on_the_device(call)
    if not all(map(torch.equal, outputs, expected)):
        raise RuntimeError(f"{library} gives another result than --target cuda")
    return ms


def on_the_host(call: Callable[[], object], calls: int = 300) -> float:
    """The microseconds that one call takes of the host, which never waits for the device meanwhile."""
    times = []
    for _ in range(REPEAT + 1):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(calls):
            call()
        times.append((time.perf_counter() - start) / calls * 1e6)
    return statistics.median(times[1:])


def python_calls() -> Iterator[str]:
    yield "| call on 64 rows of 32 | µs of the host | the framework's own |\n| --- | --: | --: |"
    tensor = torch.rand(64, 32, device="cuda")
    array, own = cupy.from_dlpack(tensor), dda.compile("std::bitonic").sort
    for name, ours, theirs in [
        ("`sort`, PyTorch", lambda: dda.sort(tensor), lambda: torch.sort(tensor)),
        ("`topk`, PyTorch", lambda: dda.topk(tensor, 4), lambda: torch.topk(tensor, 4)),
        ("a compiled program, PyTorch", lambda: own(tensor), None),
        ("`sort`, CuPy", lambda: dda.sort(array), None),
        ("`topk`, CuPy", lambda: dda.topk(array, 4), None),
    ]:
        yield f"| {name} | {on_the_host(ours):.1f} | {f'{on_the_host(theirs):.1f}' if theirs else ''} |"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        os.environ["DDA_CACHE_DIR"] = f"{folder}/cache"
        command = str(Path(sys.argv[1]).resolve())
        built = list(pool.map(lambda i: build(command, WORK[i], Path(folder, str(i))), range(len(WORK))))
        print("| computation | data | `--target cuda` ms | the .cu | the library |\n| --- | --- | --: | --: | --: |")
        print(*map(built_code, WORK, built), "", *python_calls(), sep="\n")

"""The programs that these tests run, and where things are."""

import ctypes
import functools
import os
import re
import shutil
import subprocess
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
DDA = Path(os.environ.get("DDA", ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug/dda")).resolve()

# Where pip puts NVIDIA's compiler and its libraries.
CUDA = Path(sysconfig.get_path("purelib")) / "nvidia/cu13"
NVCC = shutil.which("nvcc") or shutil.which(CUDA / "bin/nvcc")
SEARCH_PATHS = {
    "PATH": os.pathsep.join([str(DDA.parent), os.environ["PATH"], str(CUDA / "bin")]),
    "LIBRARY_PATH": os.pathsep.join(filter(None, [os.environ.get("LIBRARY_PATH"), str(CUDA / "lib")])),
}


def run(*command, cwd=None):
    """What a command prints when it succeeds."""
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=os.environ | SEARCH_PATHS, capture_output=True, text=True
    )
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr[-3000:]}"
    return done.stdout


def in_parallel(work, items):
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(work, items))


@functools.cache
def gpu():
    """The architecture of the GPU, such as `sm_90`, if there is one."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    major, minor = ctypes.c_int(), ctypes.c_int()
    failed = driver.cuInit(0) or driver.cuDeviceComputeCapability(ctypes.byref(major), ctypes.byref(minor), 0)
    return None if failed else f"sm_{major.value}{minor.value}"


def need_gpu(module):
    """A framework such as `cupy`, where it has a GPU to use."""
    if not gpu():
        pytest.skip("there is no GPU")
    return pytest.importorskip(module)


def need_nvcc():
    return NVCC or lacking("nvcc")


def lacking(tool):
    """Skips a test, or fails it where every tool is said to be installed."""
    (pytest.fail if os.environ.get("DDA_TEST_TOOLS") == "required" else pytest.skip)(f"there is no {tool}")


def for_the_mock(source):
    """CUDA C++ as mock/cuda_runtime.h takes it."""
    source = source.replace("extern __shared__ uint4 shared[];", "uint4 *shared = mock::shared;")
    return re.sub(r"(\w+)<<<(.*?)>>>", r"mock::launch(\1, \2)", re.sub(r"asm volatile\(.*\);", ";", source))


def code_blocks(page, language):
    """The examples in one language on a page of the docs."""
    return re.findall(rf"^```{language}\n(.*?)^```$", (ROOT / "docs" / page).read_text(), re.M | re.S)

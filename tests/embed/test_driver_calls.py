"""What a warm call asks of NVIDIA's driver, seen through a mock of it: it must not allocate, copy or wait."""

import re
import sys

import pytest
from tools import CUDA, HERE, lacking, run

QUERIES = {"cuCtxGetCurrent", "cuStreamIsCapturing", "cuKernelGetFunction", "cuLibraryGetGlobal"}

# NumPy's memory, in capsules that say that it is on GPU 0.
PYTHON = """
import ctypes, dda, numpy as np
contents = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_int), ctypes.py_object, ctypes.c_char_p)
contents = contents(("PyCapsule_GetPointer", ctypes.pythonapi))
def on_gpu(bytes):
    capsule = np.empty(bytes, "u1").__dlpack__()
    contents(capsule, b"dltensor")[2] = 2
    return capsule
program, gpu = dda._native.Program.load("programs.dda"), dda._native.Backend(0, None)
pick = program.compile("pick", [], [("f64", [5], False), ("i32", [5], False)], gpu)
weigh = program.compile("weigh", [("weights", "[1, 2]")], [("f32", [2], False)], gpu)
print("warm", flush=True)
weigh.run([on_gpu(8)], [on_gpu(4), on_gpu(2)], None, 7)
pick.run([on_gpu(40), on_gpu(20)], [on_gpu(40)], on_gpu(pick.workspace_bytes), 9)
del pick
print("end", flush=True)
"""

LIBRARY = """
import ctypes
weigh, pick = ctypes.CDLL("./libweigh.so").weigh, ctypes.CDLL("./libpick.so").pick
def calls():
    assert weigh(*map(ctypes.c_size_t, [0x1000, 0x2000, 0x3000, 1, 0, 7])) == 0
    assert pick(*map(ctypes.c_size_t, [0x1000, 0x2000, 0x3000, 1, 0x4000, 9])) == 0
calls()
print("warm", flush=True)
calls()
print("end", flush=True)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    if not (CUDA / "include/cuda.h").exists():
        lacking("cuda.h")
    folder, mock = tmp_path_factory.mktemp("driver"), (HERE / "mock/libcuda.c").read_text()
    names = set(re.findall(r"\bcu[A-Z]\w+", (CUDA / "include/cuda.h").read_text())) - set(re.findall(r"\bcu\w+", mock))
    (folder / "mock.c").write_text(mock + "".join(f"STUB({name})\n" for name in names))
    run("cc", "-w", "-shared", "-fPIC", "mock.c", "-o", "libcuda.so.1", cwd=folder)
    (folder / "libcuda.so").symlink_to("libcuda.so.1")
    (folder / "programs.dda").symlink_to(HERE / "programs.dda")
    build = ["dda", "build", "programs.dda", "-Dn=2", "--batch=1", "--emit=lib", "--arch=sm_80", "-o."]
    run(*build, "-eweigh", "--arg=weights=[1, 2]", cwd=folder)
    run(*build, "-epick", cwd=folder)
    return folder


@pytest.mark.parametrize("script", [PYTHON, LIBRARY], ids=["python", "library"])
def test_a_warm_call_only_queues_work_on_the_callers_stream(folder, script):
    log = run("env", f"LD_LIBRARY_PATH={folder}", sys.executable, "-c", script, cwd=folder).split()
    warm = [call for call in log[log.index("warm") + 1 : log.index("end")] if call not in QUERIES]
    assert list(dict.fromkeys(warm)) == ["launch-on-7", "cuMemsetD8Async", "launch-on-9"]

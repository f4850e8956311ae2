"""Programs of every class, built in each form and called through ctypes."""

import ctypes
import re
import shlex
from dataclasses import dataclass, field

import numpy as np
from tools import DDA, HERE, ROOT, for_the_mock, gpu, need_gpu, need_nvcc, run

FAULT, INVALID = -1, -2


@dataclass
class Case:
    name: str
    arguments: str
    # The type and the shape of a row of each input. An input with no axis is shared by all rows.
    inputs: list
    # The batches, of which the last is the largest.
    batches: tuple
    build: str = ""
    # Integers are under this, if it is given.
    below: int | None = None
    data: list = field(default_factory=list)
    expected: list = field(default_factory=list)

    def command(self, verb):
        return [DDA, verb, *shlex.split(self.arguments.format(own=HERE / "programs.dda", root=ROOT))]

    def emit(self, form, path, *more):
        run(*self.command("build"), *self.build.split(), "--emit", form, "--name", self.name, "-o", path, *more)

    def prepare(self, folder):
        """Makes the data for the largest batch, and has `dda run` give the result."""
        random = np.random.default_rng(len(self.name))
        for dtype, shape in self.inputs:
            shape = (self.batches[-1], *shape) if shape else ()
            if np.dtype(dtype).kind in "iu":
                limits = (0, self.below - 1) if self.below else (np.iinfo(dtype).min, np.iinfo(dtype).max)
                self.data.append(np.asarray(random.integers(*limits, shape, dtype, endpoint=True)))
            else:
                real, imaginary = random.normal(size=(2, *shape))
                self.data.append((real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype))
        self.emit("asm", folder / f"{self.name}.s")
        count = len(re.findall(r"^/\* +out\d*:", (folder / f"{self.name}.s").read_text(), re.M))
        inputs = [folder / f"{self.name}-in{i}.npy" for i in range(len(self.data))]
        outputs = [folder / f"{self.name}-out{i}.npy" for i in range(count)]
        for path, array in zip(inputs, self.data, strict=True):
            np.save(path, array)
        run(
            *self.command("run"),
            *inputs,
            *(f"--output={path}" for path in outputs),
        )
        self.expected = [np.load(path) for path in outputs]

    def rows(self, batch):
        return [array[:batch] if array.ndim else array for array in self.data]


LINE, GRAPHS = "{root}/tests/programs/shifted/line.dda", "{root}/tests/programs/language/graphs.dda"
CASES = [
    Case("tiled", "std::bitonic -D h=6 --type f32", [("f4", (64,))], (0, 1, 2, 63, 64, 65, 511, 512, 1061)),
    Case("padded", "std::sort -D n=100 --type u8", [("u1", (100,))], (1, 7, 10, 33), build="--batch 10"),
    Case("cut", "std::bitonic -D h=8 --type u64 --tile-bits 6", [("u8", (256,))], (1, 67)),
    Case("small", "std::select -e median -D n=9 --type u8", [("u1", (9,))], (1, 3, 2051, 4099)),
    Case("top", "std::select -D n=37 -D k=3 --type f16", [("f2", (37,))], (1, 65, 515)),
    Case("window", "std::select -e median_filter -D rows=5 -D cols=7 --type i8", [("i1", (5, 7))], (1, 2, 519)),
    Case("rows", "std::odd_even_merge -D n=150 --type i16", [("i2", (150,))], (1, 5, 131)),
    Case("fourier", "std::fft -D h=4 --type c64", [("c8", (16,))], (1, 300)),
    Case("flood", f"{LINE} -e flood -D n=301 -D steps=1500 --type u8 --tile-bits 8", [("u1", (301,))], (1, 3)),
    Case("general", f"{GRAPHS} -e subtrees -D n=200 --block 32", [("i8", (200,))], (1, 2, 13), build="--batch 3"),
    Case("spread", "{own} -e spread -D n=131", [("i2", (131,)), ("i2", ())], (1, 3, 129)),
    Case("pick", "{own} -e pick -D n=5", [("f8", (5,)), ("i4", (5,))], (1, 4097), below=5),
    Case("weigh", "{own} -e weigh -D n=3 --arg 'weights=[0.5, -1, 2]'", [("f4", (3,))], (1, 1025)),
    Case("wrap", "{own} -e wrap -D n=7", [("i2", (7,)), ("i2", (7,))], (1, 300)),
    Case("nothing", "std::sort -D n=0 --type i32", [("i4", (0,))], (0, 5)),
]


class Host:
    """Arrays in host memory, between margins that must not be written."""

    MARGIN, MARK = 256, 0x5A
    xp = np
    stream = None

    def put(self, array):
        """The address of a copy, and a function that reads it back."""
        marks = np.full(self.MARGIN, self.MARK, np.uint8)
        whole = self.xp.asarray(np.concatenate([marks, np.frombuffer(array.tobytes(), np.uint8), marks]))

        def read():
            found = self.fetch(whole)
            assert (found[: self.MARGIN] == marks).all() and (found[-self.MARGIN :] == marks).all(), "a stray write"
            return found[self.MARGIN : -self.MARGIN].view(array.dtype).reshape(array.shape)

        return self.address(whole) + self.MARGIN, read

    def address(self, array):
        return array.ctypes.data

    def fetch(self, array):
        return array


class Gpu(Host):
    def __init__(self):
        self.xp = need_gpu("cupy")
        self.queue = self.xp.cuda.Stream()
        self.stream = self.queue.ptr

    def address(self, array):
        return array.data.ptr

    def fetch(self, array):
        self.queue.synchronize()
        return array.get()


class Function:
    def __init__(self, library, name, memory):
        self.library, self.name, self.memory = ctypes.CDLL(str(library)), name, memory

    def __call__(self, pointers, batch):
        arguments = [*map(ctypes.c_void_p, pointers), ctypes.c_size_t(batch)]
        if not hasattr(self.library, f"{self.name}_workspace_size"):
            return self.library[self.name](*arguments)
        size = self.library[f"{self.name}_workspace_size"]
        size.restype = ctypes.c_size_t
        workspace, read = self.memory.put(np.full(size(ctypes.c_size_t(batch)), 0xA5, np.uint8))
        code = self.library[self.name](*arguments, ctypes.c_void_p(workspace), ctypes.c_void_p(self.memory.stream))
        read()
        return code


def cpu_library(case, folder):
    case.emit("lib", folder)
    return Function(folder / f"lib{case.name}.so", case.name, Host())


def cuda_on_the_mock(case, folder, extra=""):
    source, library = folder / f"{case.name}.cpp", folder / f"{case.name}.so"
    case.emit("cuda", source)
    source.write_text(for_the_mock(source.read_text() + extra))
    checks = ["-fsanitize=alignment,shift,signed-integer-overflow,float-cast-overflow", "-fno-sanitize-recover"]
    run("g++", "-std=c++17", "-shared", "-fPIC", *checks, "-I", HERE / "mock", source, "-o", library)
    return Function(library, case.name, Host())


def cuda_library(case, folder):
    memory = Gpu()
    case.emit("lib", folder, "--arch", gpu())
    return Function(folder / f"lib{case.name}.so", case.name, memory)


def cuda_through_nvcc(case, folder):
    memory, source, library = Gpu(), folder / f"{case.name}.cu", folder / f"{case.name}.so"
    case.emit("cuda", source, "--arch", gpu())
    run(need_nvcc(), f"-arch={gpu()}", "-shared", "-Xcompiler", "-fPIC", source, "-o", library)
    return Function(library, case.name, memory)


FORMS = [cpu_library, cuda_on_the_mock, cuda_library, cuda_through_nvcc]

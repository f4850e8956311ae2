"""The peers in CUDA C++: building them, and timing them."""

import hashlib
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import machine
from commands import ROOT, Failed, Skipped, once, run
from data import Data, Keys, Stored
from table import Cell, Measure, Side

SOURCES = Path(__file__).with_name("peers")
ROWS = [32, 128, 256, 1024, 4096, 16384]


@dataclass(frozen=True)
class Peers:
    data: Data
    repeat: int
    prebuilt: Path | None

    def binary(self) -> Path:
        if self.prebuilt:
            return self.prebuilt
        machine.need_gpu()
        return build("native")

    def side(self, work: str, keys: Callable[[int], Keys], expected: Callable[[Keys], Stored]) -> Side:
        """Every peer that suits the work, each in its best shape. A row is the length of one."""

        def prepare(rows: Sequence[int]) -> Measure:
            binary = self.binary()
            jobs = [word for row in rows for word in (self.data.given(keys(row)).path, expected(keys(row)).path, row)]

            def measure() -> Iterator[Cell]:
                lines = [line.split("\t") for line in run(binary, work, self.repeat, *jobs).stdout.splitlines()]
                failures = [line for line in lines if line[-1].startswith("failed")]
                best: dict[tuple[int, str], Cell] = {}
                for row, name, shape, ms in (line for line in lines if line not in failures):
                    cell = Cell(int(row), name, float(ms), shape)
                    best[cell.row, name] = min(best.get((cell.row, name), cell), cell, key=lambda it: it.ms)
                yield from sorted(best.values(), key=lambda it: (not it.column.startswith("CUB"), it.column))
                if failures:
                    raise Failed("; ".join(map(" ".join, failures)))

            return measure

        return prepare


@once
def build(arch: str) -> Path:
    """Compiles the peers in parallel, unless these very sources have been compiled before."""
    sources = b"".join(path.read_bytes() for path in sorted(SOURCES.iterdir()))
    binary = ROOT / "target/bench" / f"peers-{arch}-{hashlib.sha256(sources).hexdigest()[:12]}"
    if binary.exists():
        return binary
    nvcc = shutil.which("nvcc")
    if nvcc is None:
        raise Skipped("nvcc is not on the PATH")
    units = [["rows.cu", f"-DROW={row}"] for row in reversed(ROWS)]
    units += [[f"{name}.cu"] for name in ("segmented", "arrays", "limits", "sort_thrust", "main")]
    flags = ["-std=c++17", "-O3", f"-arch={arch}"]
    binary.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=binary.parent) as scratch:

        def compile_unit(unit: list[str]) -> Path:
            compiled = Path(scratch, f"{''.join(unit)}.o")
            run(nvcc, *flags, "-c", SOURCES / unit[0], *unit[1:], "-o", compiled)
            return compiled

        with ThreadPoolExecutor(machine.cores()) as pool:
            objects = list(pool.map(compile_unit, units))
        # NVIDIA's Python packages keep the libraries where their nvcc does not look.
        run(nvcc, *flags, *objects, "-L", Path(nvcc).parents[1] / "lib", "-o", Path(scratch, "peers"))
        return Path(scratch, "peers").replace(binary)

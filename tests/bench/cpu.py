"""The CPU's tables: one thread against NumPy, SciPy and OpenCV, and two threads against one."""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import machine
from commands import Skipped, once, run
from data import Data, Keys, Stored
from ours import BITONIC, HEIGHT, LENGTH, Axis, Dda, median_filter
from table import CPU_TURNS, Cell, Measure, Side, Table

HERE = Path(__file__).parent


def tables(dda: Dda, data: Data) -> list[Table]:
    dda = dda.at_most(5)
    alone, peers, total = dda.with_flags("--threads", 1), Peers(dda, data), dda.total(24)
    thread = machine.one_thread()

    def keys(row: int) -> Keys:
        return Keys("i32", total, row)

    def ours(dda: Dda, program: object, down: Axis, column: str = "dda") -> Side:
        return dda.side(
            [program, "--total", total], down, lambda row, _: data.checksums(data.sorted(keys(row))), [column]
        )

    def sorts(name: str, program: str | Path, down: Axis, rows: list[int], avx2: bool = False) -> Table:
        held = replace(peers, avx2=avx2)
        sides = [
            ours(alone.with_flags("--cpu", "x86-64-v3") if avx2 else alone, program, down),
            *held.numpy_sorts(keys),
        ]
        if program == BITONIC:
            sides += [
                scaled(held.side("a copy", "copy", keys), lambda _: 1),
                scaled(held.side("min/max alone", "min_max", keys, argument=steps), steps),
            ]
        title = f"`{Path(program).stem}`: 2^24 `i32` keys in rows, on {thread}, {machine.vectors(avx2)}"
        return Table(f"cpu/{name}", "cpu", title, "row", rows, sides)

    def two_threads(rows: Sequence[int]) -> Measure:
        if machine.cores() == 1:
            raise Skipped("there is one processor")
        return ours(dda.with_flags("--threads", 2), BITONIC, HEIGHT)(rows)

    def signal(row: int) -> Keys:
        return Keys("c64", dda.total(22), row)

    side = math.isqrt(total)
    image = Keys("u8", total, side)
    rows = dda.lengths(32, 256, 1024, 4096, 2**16, 2**20, 2**24)
    every = [
        sorts("rows", BITONIC, HEIGHT, rows),
        *([sorts("avx2", BITONIC, HEIGHT, rows, avx2=True)] if machine.wider_than_avx2() else []),
        Table(
            "cpu/threads",
            "cpu",
            f"`bitonic`: 2^24 `i32` keys in rows, on {machine.processor()}, two threads",
            "row",
            dda.lengths(1024, 2**24),
            [two_threads, ours(alone, BITONIC, HEIGHT, "one thread")],
        ),
        Table(
            "cpu/fft",
            "cpu",
            f"`fft`: 2^22 `c64` in rows, on {thread}",
            "row",
            dda.lengths(256, 1024, 4096),
            [
                alone.side(
                    ["std::fft", "--total", dda.total(22)],
                    HEIGHT,
                    lambda row, _: data.confirmed_fft(alone, signal(row)),
                ),
                peers.side("scipy.fft", "fft", signal, lambda row: data.transformed(signal(row))),
            ],
        ),
        Table(
            "cpu/median",
            "cpu",
            f"`median_filter`: a 4096 x 4096 `u8` image, on {thread}",
            "window",
            [3, 5],
            [
                alone.side(median_filter(side), Axis("k"), lambda k, _: data.checksums(data.median(image, k))),
                peers.side("OpenCV", "median", lambda _: image, lambda k: data.median(image, k), lambda k: k),
            ],
        ),
        sorts("any-length", "std::sort", LENGTH, dda.lengths(1000)),
        sorts("odd-even-merge", "std::odd_even_merge", LENGTH, dda.lengths(1024)),
    ]
    return [replace(table, turns=CPU_TURNS) for table in every]


@dataclass(frozen=True)
class Peers:
    dda: Dda
    data: Data
    avx2: bool = False

    def numpy_sorts(self, keys: Callable[[int], Keys]) -> list[Side]:
        """On some processors NumPy is faster without AVX-512. The sides share a column, so the faster stands."""
        ways = [self, replace(self, avx2=True)] if machine.wider_than_avx2() and not self.avx2 else [self]
        return [way.side("NumPy", "sort", keys, lambda row: self.data.sorted(keys(row))) for way in ways]

    def side(
        self,
        column: str,
        name: str,
        keys: Callable[[int], Keys],
        expected: Callable[[int], Stored] | None = None,
        argument: Callable[[int], int] = lambda _: 0,
    ) -> Side:
        """A peer that `cpu_peer.py` knows by `name`."""
        env = {"OPENBLAS_NUM_THREADS": "1"}
        if self.avx2:
            env["NPY_DISABLE_CPU_FEATURES"] = " ".join(machine.wider_than_avx2())

        def command(row: int) -> list[object]:
            given = self.data.given(keys(row))
            files = [given.path, *([expected(row).path] if expected else [])]
            in_c = name in ("bitonic", "transposition", "min_max")
            library = build_library(self.dda.code_folder, "x86-64-v3" if self.avx2 else "native") if in_c else ""
            return [name, self.dda.repeat, library, argument(row), given.dtype, *given.shape, *files]

        def prepare(rows: Sequence[int]) -> Measure:
            commands = {row: command(row) for row in rows}

            def measure() -> Iterator[Cell]:
                for row, words in commands.items():
                    ms = float(run(sys.executable, HERE / "cpu_peer.py", *words, env=env).stdout)
                    yield Cell(row, column, ms, "AVX2" if self.avx2 and name == "sort" else "")

            return measure

        return prepare


def scaled(side: Side, work: Callable[[int], int], row: int = 256) -> Side:
    """A limit is timed at one row. Its time at the others is in proportion to their work."""
    prepared = once(lambda: side([row]))
    timed = once(lambda: min((list(prepared()()) for _ in range(CPU_TURNS)), key=lambda cells: cells[0].ms))

    def prepare(rows: Sequence[int]) -> Measure:
        prepared()
        return lambda: [replace(it, row=other, ms=it.ms * work(other) / work(row)) for it in timed() for other in rows]

    return prepare


@once
def build_library(folder: Path, arch: str) -> Path:
    library = folder / f"sequential-{arch}.so"
    run("cc", "-O3", f"-march={arch}", "-shared", "-fPIC", HERE / "peers/sequential.c", "-o", library)
    return library


def steps(row: int) -> int:
    """Of the bitonic network."""
    height = row.bit_length() - 1
    return height * (height + 1) // 2

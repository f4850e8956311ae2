"""The tables of `dda sort`: against CUB, Thrust, libstdc++ and NumPy; by pipeline; by threshold; its memory."""

import json
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cpu
import cub
import gpu
import numpy as np
from commands import Failed, Skipped, once, run
from data import Data, Keys, Stored
from ours import Dda
from table import CPU_TURNS, Cell, Lane, Measure, Row, Side, Table

Stats = Mapping[str, Any]
"""A line of `--stats`."""

METHODS = ["merge", "quick", "radix"]
PIPELINES = ["blinemulti", "pipedata", "pipemerge", "ranges"]
PARTS = ["allocation", "partition", "staging", "transfer", "sort", "merge", "lower_bound"]
MEMORY = "peak over the data"


def tables(dda: Dda, data: Data, cuda: cub.Peers) -> list[Table]:
    return [*on_the_gpu(Sort(dda.on_gpu(), data), cuda), *on_the_cpu(Sort(dda.at_most(5), data))]


def on_the_gpu(sort: "Sort", cuda: cub.Peers) -> list[Table]:
    dda, device = sort.dda, gpu.machine(sort.dda)
    huge = 4000 if dda.small else 10**9
    fewer = huge // 4

    def cap(count: int) -> int:
        """2 GiB for 10^9 keys, and in proportion."""
        return count * 2**31 // 10**9

    def if_possible(side: Side) -> Side:
        """Gigabytes of keys are made only for a machine that can sort them."""

        def prepare(rows: Sequence[Row]) -> Measure:
            if not dda.small and not cub.device():
                raise Skipped("there is no NVIDIA GPU")
            if os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") < 32 * huge:
                raise Skipped("it needs 32 GB of memory")
            return side(rows)

        return prepare

    def from_host(_: Sequence[Row]) -> Measure:
        with ThreadPoolExecutor() as pool:
            pool.submit(sort.precompile, "f64", ["radix"], [2048, 4096, 8192])
            runs = sort.prepare(floats(huge), f"--device-memory=1TiB,{cap(huge)}")

        def measure() -> Iterator[Cell]:
            whole, capped = runs()
            yield Cell(huge, "dda", whole["total_ms"], held(whole, huge))
            yield Cell(huge, "dda, 2 GiB", capped["total_ms"], f"{capped['batches']} batches")

        return measure

    def pipelines(choices: Sequence[str], *flags: str, suffix: str = "") -> Side:
        def prepare(rows: Sequence[Row]) -> Measure:
            names = [name for name in choices if name + suffix in rows]
            if not names:
                return tuple
            runs = sort.prepare(floats(fewer), "--pipeline", ",".join(names), *flags)

            def measure() -> Iterator[Cell]:
                for it in runs():
                    row, note = it["pipeline"] + suffix, f"batches: {it['batches']}; {held(it, fewer)}"
                    yield Cell(row, "total", it["total_ms"], note)
                    yield from (Cell(row, part.replace("_", " "), it[f"{part}_ms"]) for part in PARTS)

            return measure

        return if_possible(prepare)

    def held(stats: Stats, count: int) -> str:
        return f"host memory {stats['host_bytes'] / (8 * count):.2f}x"

    def thrust(_: Sequence[Row]) -> Measure:
        return host_peer(["the bus alone", "copy, Thrust, copy"], cuda.binary(), "thrust")

    def gnu(_: Sequence[Row]) -> Measure:
        binary = dda.code_folder / "sort_gnu"
        run("c++", "-std=c++17", "-O3", "-march=native", "-fopenmp", cub.SOURCES / "sort_gnu.cpp", "-o", binary)
        return host_peer(["GNU parallel sort"], binary)

    def host_peer(columns: Sequence[str], *command: object) -> Measure:
        path = sort.data.given(floats(huge)).path
        return lambda: (
            Cell(huge, column, float(ms))
            for column, ms in zip(columns, run(*command, dda.repeat, path).stdout.split(), strict=True)
        )

    def cub_alone(rows: Sequence[Row]) -> Measure:
        measure = cuda.side("sort", words, sort.data.sorted)(rows)
        return lambda: (cell for cell in measure() if cell.column.startswith("CUB"))

    capped, serial = f"--device-memory={cap(fewer)}", ", serial staging"
    return [
        Table(
            "gpu/sort",
            "gpu",
            f"`dda sort`: one array of `u32` keys that is on {device}",
            "keys",
            dda.lengths(2**24, 2**28),
            [sort.by_method(words, "merge", "quick"), cub_alone],
        ),
        sort.by_threshold("gpu", words(dda.total(24)), device, range(8, 15)),
        Table(
            "gpu/sort-host",
            "gpu",
            f"`dda sort`: `f64` keys from pageable memory and back, with {cores()} and {device}",
            "keys",
            [huge],
            list(map(if_possible, [from_host, thrust, gnu])),
        ),
        Table(
            "gpu/sort-pipelines",
            "gpu",
            f"`dda sort`: {fewer:,} `f64` keys, with {cores()} and {device}, by `--pipeline`",
            "pipeline",
            ["bline", *PIPELINES, f"pipedata{serial}"],
            [
                pipelines(["bline"]),
                pipelines(PIPELINES, capped),
                pipelines(["pipedata"], capped, "--serial-staging", suffix=serial),
            ],
        ),
    ]


def on_the_cpu(sort: "Sort") -> list[Table]:
    dda, data = sort.dda, sort.data
    alone, machine = sort.with_flags("--threads", 1), f"{cpu.processor()}, one thread"

    def against_numpy(name: str, sort: Sort, avx2: bool) -> Table:
        title = f"`dda sort`: one array of `i32` keys, on {machine}, {'held to AVX2' if avx2 else cpu.widest()}"
        sides = [sort.by_method(integers, "merge"), *cpu.Peers(dda, data, avx2).numpy_sorts(integers)]
        return Table(name, "cpu", title, "keys", dda.lengths(2**24), sides, turns=CPU_TURNS)

    def memory(rows: Sequence[Row]) -> Measure:
        keys = integers(dda.total(27))

        def peak(way: str) -> Cell:
            values = way == "with values"
            [stats] = sort.prepare(keys, *([] if values else ["--method", way]), values=values)()
            return Cell(way, MEMORY, stats["host_bytes"] / (4 * keys.total * (1 + values)))

        data.given(keys)
        return lambda: map(peak, rows)

    title = f"`dda sort`: the process's memory for 2^27 `i32` keys, on {cores()}"
    return [
        against_numpy("cpu/sort", alone, False),
        *([against_numpy("cpu/sort-avx2", alone.with_flags("--cpu", "x86-64-v3"), True)] * bool(cpu.wider_than_avx2())),
        alone.by_threshold("cpu", integers(dda.total(24)), machine, range(6, 15)),
        Table("cpu/sort-memory", "cpu", title, "method", ["merge", "quick", "with values"], [memory]),
    ]


@dataclass(frozen=True)
class Sort:
    dda: Dda
    data: Data

    def with_flags(self, *flags: object) -> "Sort":
        return replace(self, dda=self.dda.with_flags(*flags))

    def by_method(self, keys: Callable[[int], Keys], *others: str) -> Side:
        def prepare(rows: Sequence[Row]) -> Measure:
            flags = ["--repeat", min(self.dda.repeat, 5), "--method", ",".join([*others, "auto"])]
            runs = {row: self.prepare(keys(row), *flags) for row in rows}
            columns = [*(f"--method {name}" for name in others), "dda"]
            return lambda: (
                Cell(row, column, it["run_ms"], f"{it['method']}, {it['threshold']}")
                for row in rows
                for column, it in zip(columns, runs[row](), strict=True)
            )

        return prepare

    def by_threshold(self, lane: Lane, keys: Keys, machine: str, heights: range) -> Table:
        def prepare(rows: Sequence[Row]) -> Measure:
            if lane == "gpu":
                self.precompile(keys.scalar, METHODS, rows)
            lists = ["--method", ",".join(METHODS), "--threshold", ",".join(map(str, rows))]
            runs = self.prepare(keys, "--repeat", min(self.dda.repeat, 3), *lists)
            return lambda: (Cell(it["threshold"], it["method"], it["run_ms"]) for it in runs())

        title = f"`dda sort`: 2^24 `{keys.scalar}` keys, on {machine}, by `--threshold` and `--method`"
        rows = self.dda.lengths(*(2**height for height in heights))
        return Table(f"{lane}/sort-threshold", lane, title, "threshold", rows, [prepare])

    def precompile(self, scalar: str, methods: Sequence[str], thresholds: Sequence[int]) -> None:
        """Fills the caches side by side, to shorten the benchmark. A GPU's code serves for any length."""
        few, lists = Keys(scalar, 2**16, 2**16), ["--method", ",".join(methods), "--threshold"]
        if not self.dda.small:
            with ThreadPoolExecutor(len(thresholds)) as pool:
                list(pool.map(lambda threshold: self.prepare(few, *lists, threshold)(), thresholds))

    def prepare(self, keys: Keys, *flags: object, values: bool = False) -> Callable[[], Iterator[Stats]]:
        """One process for all the ways that the flags list. It checks each result, and NumPy checks the last."""
        given = self.data.given(keys)
        expected = digest(given)

        def measure() -> Iterator[Stats]:
            with tempfile.TemporaryDirectory(dir=self.dda.folder) as folder:
                taken = replace(given, path=Path(folder, "keys.bin"))
                files = [given.path, "--type", keys.scalar, "-o", taken.path]
                if values:
                    files += ["--values", given.path, "--type", f"V={keys.scalar}", "-o", Path(folder, "values.bin")]
                lines = run(self.dda.path, "sort", *files, *flags, *self.dda.flags, "--check", "--stats").stderr
                if survey(taken) != (expected, True):
                    raise Failed("dda gave a wrong result")
            return map(json.loads, lines.splitlines())

        return measure


@once
def digest(stored: Stored) -> int:
    return survey(stored)[0]


def survey(stored: Stored) -> tuple[int, bool]:
    """A hash of the keys that does not depend on their order, and whether they are in order."""
    keys, part = stored.load()[0], 2**18

    def of_part(start: int) -> tuple[int, bool]:
        bits = keys[start : start + part].view(f"u{keys.itemsize}").astype(np.uint64, copy=False)
        overlapping = keys[start : start + part + 1]
        return int(np.dot(bits ^ bits >> 32, bits >> 20 | 1)), bool((overlapping[:-1] <= overlapping[1:]).all())

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        hashes, in_order = zip(*pool.map(of_part, range(0, len(keys), part)), strict=True)
    return sum(hashes) % 2**64, all(in_order)


def words(count: int) -> Keys:
    return Keys("u32", count, count)


def integers(count: int) -> Keys:
    return Keys("i32", count, count)


def floats(count: int) -> Keys:
    return Keys("f64", count, count)


def cores() -> str:
    return f"{len(os.sched_getaffinity(0))} cores of {cpu.processor()}"

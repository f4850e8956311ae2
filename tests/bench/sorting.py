"""The tables of `dda sort`: against CUB, Thrust, libstdc++ and NumPy; by pipeline; by threshold; its memory."""

import functools
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import cpu
import cub
import machine
from commands import run
from data import Data, Keys
from our_sort import Sort, Stats
from ours import Dda
from table import CPU_TURNS, Cell, Measure, Row, Side, Table

PIPELINES = ["blinemulti", "pipedata", "pipemerge", "ranges"]
PARTS = ["allocation", "partition", "staging", "transfer", "sort", "merge", "lower_bound"]
MEMORY = "peak over the data"

words, integers, floats = (functools.partial(Keys.array, scalar) for scalar in ("u32", "i32", "f64"))


def tables(dda: Dda, data: Data, cuda: cub.Peers) -> list[Table]:
    return [*on_the_gpu(Sort(dda.on_gpu(), data), cuda), *on_the_cpu(Sort(dda.at_most(5), data))]


def on_the_gpu(sort: Sort, cuda: cub.Peers) -> list[Table]:
    dda, device = sort.dda, sort.dda.gpu_name()
    huge = 4000 if dda.small else 10**9
    fewer = huge // 4

    def cap(count: int) -> int:
        """2 GiB for 10^9 keys, and in proportion."""
        return count * 2**31 // 10**9

    def if_possible(side: Side) -> Side:
        """Gigabytes of keys are made only for a machine that can sort them."""

        def prepare(rows: Sequence[Row]) -> Measure:
            if not dda.small:
                machine.need_gpu()
            machine.need_memory(32 * huge)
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
            f"`dda sort`: `f64` keys from pageable memory and back, with {machine.all_cores()} and {device}",
            "keys",
            [huge],
            list(map(if_possible, [from_host, thrust, gnu])),
        ),
        Table(
            "gpu/sort-pipelines",
            "gpu",
            f"`dda sort`: {fewer:,} `f64` keys, with {machine.all_cores()} and {device}, by `--pipeline`",
            "pipeline",
            ["bline", *PIPELINES, f"pipedata{serial}"],
            [
                pipelines(["bline"]),
                pipelines(PIPELINES, capped),
                pipelines(["pipedata"], capped, "--serial-staging", suffix=serial),
            ],
        ),
    ]


def on_the_cpu(sort: Sort) -> list[Table]:
    dda, data = sort.dda, sort.data
    alone, thread = sort.with_flags("--threads", 1), machine.one_thread()

    def against_numpy(name: str, avx2: bool) -> Table:
        ours = alone.with_flags("--cpu", "x86-64-v3") if avx2 else alone
        title = f"`dda sort`: one array of `i32` keys, on {thread}, {machine.vectors(avx2)}"
        sides = [ours.by_method(integers, "merge"), *cpu.Peers(dda, data, avx2).numpy_sorts(integers)]
        return Table(name, "cpu", title, "keys", dda.lengths(2**24), sides, turns=CPU_TURNS)

    def memory(rows: Sequence[Row]) -> Measure:
        keys = integers(dda.total(27))

        def peak(way: str) -> Cell:
            values = way == "with values"
            [stats] = sort.prepare(keys, *([] if values else ["--method", way]), values=values)()
            return Cell(way, MEMORY, stats["host_bytes"] / (4 * keys.total * (1 + values)))

        data.given(keys)
        return lambda: map(peak, rows)

    title = f"`dda sort`: the process's memory for 2^27 `i32` keys, on {machine.all_cores()}"
    return [
        against_numpy("cpu/sort", False),
        *([against_numpy("cpu/sort-avx2", True)] if machine.wider_than_avx2() else []),
        alone.by_threshold("cpu", integers(dda.total(24)), thread, range(6, 15)),
        Table("cpu/sort-memory", "cpu", title, "method", ["merge", "quick", "with values"], [memory]),
    ]

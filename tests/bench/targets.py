"""The musts and the goals, each held against what was measured."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from results import Results, figure, pipes
from table import Row, row_name


@dataclass(frozen=True)
class Bar:
    """At least `factor` times the speed of the fastest of `peers`; with no peers, at most `factor` of `unit`."""

    factor: float
    peers: Sequence[str] = ()
    elsewhere: tuple[str, Row] | None = None
    """The table and the row of the peers, if they are not the target's own."""
    name: str = ""
    unit: str = " ms"


@dataclass(frozen=True)
class Target:
    work: str
    """The processor's name is put in place of the word CPU."""
    table: str
    row: Row
    must: Bar | None
    goal: Bar | None = None
    column: str = "dda"

    def verdict(self, bar: Bar | None, results: Results) -> list[str]:
        if bar is None:
            return ["", ""]
        ours = results.ms(self.table, self.row, self.column)
        table, row = bar.elsewhere or (self.table, self.row)
        times = {peer: ms for peer in bar.peers if (ms := results.ms(table, row, peer))}
        peer = min(times, key=times.__getitem__, default=" or ".join(bar.peers))
        wanted = f"{bar.factor:g}x {bar.name or peer}" if bar.peers else f"{bar.factor:g}{bar.unit}"
        if not ours or (bar.peers and not times):
            return [wanted, "not measured"]
        if times:
            found, met = f"{figure(times[peer] / ours)}x", times[peer] >= bar.factor * ours
        else:
            found, met = figure(ours) + bar.unit, ours <= bar.factor
        # A peer that is missing might have been the fastest.
        if missing := [peer for peer in bar.peers if peer not in times]:
            found += f" (without {', '.join(missing)})"
        return [wanted, f"{found}, {'met' if met else '**missed**'}"]


def markdown(machines: Mapping[str, Results]) -> str:
    rows = [
        [it.work.replace("CPU", processor), *it.verdict(it.must, results), *it.verdict(it.goal, results)]
        for group in (on_the_gpu, on_the_cpu, of_dda_sort, of_compiling)
        for processor, results in machines.items()
        for it in group()
        if it.table in results.tables
    ]
    musts = [row[2] for row in rows if row[2]]
    counts = [sum(verdict.endswith(word) for verdict in musts) for word in ("met", "missed**", "measured")]
    tally = "Of {} musts, {} are met, {} are missed and {} were not measured.".format(len(musts), *counts)
    return f"{tally}\n\n{pipes(['work', 'must', 'measured', 'goal', 'measured'], rows, labels=5)}"


def of_compiling() -> Iterator[Target]:
    for lane, cold in [("gpu", (1500, 4000)), ("cpu", (500, 2000))]:
        for count, most in zip((2**10, 2**24), cold, strict=True):
            for column, bar in [("cold", Bar(most)), ("cached", Bar(50))]:
                yield Target(
                    f"{lane.upper()}, compiling for {row_name(count)} keys, {column}",
                    f"{lane}/compile",
                    count,
                    bar,
                    None,
                    column,
                )
        for name in ("bitonic-rows", "bitonic-array", "fft"):
            bar = Bar(0.91, ["best"], name="the tuned plan")
            yield Target(f"{lane.upper()}, default plan, {name}", f"{lane}/tune", name, bar, None, "default")


def on_the_gpu() -> Iterator[Target]:
    copy, cub = ["a copy"], ["CUB radix", "CUB merge"]
    for row, must, goal in [(32, 1.4, 0), (128, 2, 0), (256, 2.6, 4), (1024, 2.2, 3), (4096, 1.35, 2), (16384, 2.8, 4)]:
        peers = ["CUB kernel", "CUB segmented", "torch.sort", *(["tl.sort"] if row <= 4096 else [])]
        yield Target(
            f"GPU, rows of {row}", "gpu/rows", row, Bar(must, peers), Bar(goal, peers) if goal else Bar(1, copy)
        )
    for count, must, aim in [(2**16, 1.7, 3), (2**20, 1.05, 1.5)]:
        yield Target(f"GPU, {row_name(count)} keys", "gpu/array", count, Bar(must, cub), Bar(aim, cub))
    for count, must in [(2**24, 0.85), (2**28, 0.7)]:
        yield Target(f"GPU, {row_name(count)} keys", "gpu/array", count, Bar(must, ["CUB merge"]))
    for row, scalar in [(1024, "f32"), (1000, "u32"), (1000, "f32")]:
        bars = [Bar(factor, ["dda"], ("gpu/rows", 1024), "our `u32` rows of 1024") for factor in (0.8, 1)]
        yield Target(f"GPU, `{scalar}` rows of {row}", "gpu/any-length", row, bars[0], bars[1], scalar)
    for row in (256, 1024):
        yield Target(f"GPU, argsort, rows of {row}", "gpu/argsort", row, Bar(2, ["torch.sort"]), Bar(4, ["torch.sort"]))
    for row in (128, 256, 384):
        # A read is taken as half a copy, and the goal is one and a half reads.
        yield Target(f"GPU, top 8 of {row}", "gpu/top-8", row, Bar(8, ["torch.topk"]), Bar(1.33, copy))
    for k in (3, 5):
        yield Target(f"GPU, {k} x {k} median", "gpu/median", k, Bar(2, ["CuPy"]), Bar(0.5, copy))
    for row in (256, 1024, 4096):
        yield Target(f"GPU, FFT, rows of {row}", "gpu/fft", row, Bar(0.7, ["cuFFT"]), Bar(1.05, ["cuFFT"]))
    scan, phases = ["CUB DeviceScan"], ["a launch a phase"]
    yield Target("GPU, sum scan", "gpu/scan", 2**26, Bar(0.4, scan), Bar(1, scan))
    yield Target("GPU, transposition, 500,000 keys", "gpu/transposition", 500_000, Bar(20, phases), Bar(50, phases))
    yield Target("GPU, the same, sorted", "paper/transposition/early-exit", 500_000, Bar(1), None, "sorted")


def on_the_cpu() -> Iterator[Target]:
    rows = [
        (32, 1.3, 3),
        (256, 1.8, 3),
        (1024, 2, 3.5),
        (4096, 1.8, 3),
        (2**16, 1.3, 2),
        (2**20, 1, 1.5),
        (2**24, 0.7, 0),
    ]
    for name, table in [("CPU", "cpu/rows"), ("CPU held to AVX2", "cpu/avx2")]:
        for row, must, goal in rows:
            bars = Bar(must, ["NumPy"]), Bar(goal, ["NumPy"]) if goal else None
            yield Target(f"{name}, rows of {row_name(row)}", table, row, *bars)
    for row in (1024, 2**24):
        yield Target(f"CPU, two threads, rows of {row_name(row)}", "cpu/threads", row, Bar(1.7, ["one thread"]))
    for row in (256, 1024, 4096):
        yield Target(f"CPU, FFT, rows of {row}", "cpu/fft", row, Bar(1, ["scipy.fft"]))
    for k in (3, 5):
        yield Target(f"CPU, {k} x {k} median", "cpu/median", k, Bar(1, ["OpenCV"]))
    yield Target("CPU, bitonic, 2^20 keys", "paper/bitonic", 2**20, Bar(10, ["recursive, in C"]), None, "dda, CPU")


def of_dda_sort() -> Iterator[Target]:
    radix, numpy = Bar(1, ["CUB radix"]), ["NumPy"]
    yield Target("`dda sort`, GPU, 2^24 keys", "gpu/sort", 2**24, None, radix)
    yield Target("`dda sort`, GPU, 2^28 keys", "gpu/sort", 2**28, Bar(1, ["CUB merge"]), radix)
    thrust, bus = Bar(1.3, ["copy, Thrust, copy"]), Bar(0.5, ["the bus alone"])
    yield Target("`dda sort`, 10^9 `f64` from the host", "gpu/sort-host", 10**9, thrust, bus)
    gnu = Bar(5, ["GNU parallel sort"])
    yield Target("`dda sort`, the same in 2 GiB of the GPU", "gpu/sort-host", 10**9, gnu, None, "dda, 2 GiB")
    for name, suffix in [("CPU", ""), ("CPU held to AVX2", "-avx2")]:
        yield Target(f"`dda sort`, {name}, 2^24 keys", f"cpu/sort{suffix}", 2**24, Bar(1, numpy), Bar(1.5, numpy))
    for way in ("merge", "quick", "with values"):
        most = Bar(2.2, unit="x the data")
        yield Target(f"`dda sort`, memory, {way}", "cpu/sort-memory", way, most, None, "peak over the data")

"""Tables of the compiler itself: how long it takes, and how far its default plan is from the best."""

import contextlib
import json
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from commands import Failed, run
from data import Data, Keys
from ours import BITONIC, HEIGHT, Dda
from table import Cell, Lane, Measure, Table

TUNING_SECONDS = 3


def compile_times(dda: Dda, data: Data, lane: Lane, machine: str) -> Table:
    def prepare(counts: Sequence[int]) -> Measure:
        cases = {count: Keys.array("u32", count) for count in counts}
        sums = {count: data.checksum(data.sorted(keys)) for count, keys in cases.items()}

        def measure() -> Iterator[Cell]:
            for count, keys in cases.items():
                with tempfile.TemporaryDirectory(dir=dda.folder) as folder:
                    taken = Path(folder, "sorted.bin")
                    command = dda.path, "run", BITONIC, data.given(keys).path, "--type=u32", "-o", taken, "--stats"
                    env = {"DDA_CACHE_DIR": Path(folder, "dda"), "CUDA_CACHE_PATH": Path(folder, "cuda")}
                    for column in ("cold", "cached"):
                        stats = json.loads(run(*command, *dda.flags, env=env).stderr.splitlines()[-1])
                        if zlib.crc32(taken.read_bytes()) != sums[count]:
                            raise Failed(f"the {column} run gave a wrong result")
                        yield Cell(count, column, stats["compile_ms"])

        return measure

    title = f"`bitonic` from source to loaded code, for {machine}"
    return Table(f"{lane}/compile", lane, title, "keys", dda.lengths(2**10, 2**24), [prepare])


def tuning(dda: Dda, lane: Lane, machine: str) -> Table:
    bits = 24 if lane == "gpu" else 22
    [row], [long] = dda.lengths(1024), dda.lengths(2**20)
    programs = {
        "bitonic-rows": [BITONIC, HEIGHT.flag([row]), "--total", dda.total(bits)],
        "bitonic-array": [BITONIC, HEIGHT.flag([long])],
        "fft": ["std::fft", HEIGHT.flag([row]), "--total", dda.total(bits - 1)],
    }
    first_round = ["--register-bits=2,3,4,5", *(["--block=128,256,512"] if lane == "gpu" else [])]

    def prepare(names: Sequence[str]) -> Measure:
        # What is compiled now leaves the search more of its time. A plan may be refused.
        for name in names:
            for choices in first_round:
                with contextlib.suppress(Failed):
                    run(dda.path, "bench", *programs[name], *dda.flags, choices, "--compile-only")

        def measure() -> Iterator[Cell]:
            for name in names:
                flags = "--json", "--budget", TUNING_SECONDS, "--repeat", dda.at_most(5).repeat
                found = json.loads(run(dda.path, "tune", *programs[name], *dda.flags, *flags).stdout)
                yield Cell(name, "default", found["default"]["run_ms"])
                yield Cell(
                    name, "best", found["best"]["run_ms"], f"`{found['best']['flags']}`, of {len(found['trials'])}"
                )

        return measure

    work = f"rows of 1024 and one array of 2^20, {TUNING_SECONDS} s of search each"
    title = f"The default plan and the best that `dda tune` finds: {work}, on {machine}"
    return Table(f"{lane}/tune", lane, title, "program", list(programs), [prepare], "default")

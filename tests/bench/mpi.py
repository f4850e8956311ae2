"""Times two ranks against one, each on one thread, and gives a rank's peak memory. It runs on this machine alone."""

import argparse
import json
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from commands import ROOT, Failed, Skipped, run
from numpy.typing import NDArray

MPIRUN = [
    *("mpirun", "--allow-run-as-root", "--oversubscribe"),
    *("--mca", "plm", "isolated", "--mca", "oob_tcp_if_include", "lo"),
    *("--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "mpi_yield_when_idle", "1"),
]
MIB = 1 << 20


@dataclass(frozen=True)
class Work:
    name: str
    words: list[str]
    dtype: str
    shape: tuple[int, ...]

    def data(self, shrink: int) -> NDArray[Any]:
        random, shape = np.random.default_rng(1), (self.shape[0] // shrink, *self.shape[1:])
        if self.dtype == "i4":
            return random.integers(-(2**31), 2**31, shape, dtype="i4")
        return random.random(shape, dtype="f4").astype(self.dtype)


SCAN = ["run", "std::scan", "--arg", "op=add", "-e"]
WORK = [
    Work("bitonic, 2^24 keys", ["run", "std::bitonic"], "i4", (2**24,)),
    Work("bitonic, 2^26 keys", ["run", "std::bitonic"], "i4", (2**26,)),
    Work("bitonic, 2^14 rows of 1024", ["run", "std::bitonic"], "i4", (2**14, 1024)),
    Work("`dda sort`, 2^26 keys", ["sort"], "i4", (2**26,)),
    Work("FFT, 2^23 `c64`", ["run", "std::fft", "-e", "fft"], "c8", (2**23,)),
    Work("`cumsum`, 2^26 `i32`", ["run", "std::scan", "-e", "cumsum"], "i4", (2**26,)),
    Work("`scan_back`, 2^26 `i32`", [*SCAN, "scan_back"], "i4", (2**26,)),
    Work("`scan_kogge_stone`, 2^26 `i32`", [*SCAN, "scan_kogge_stone"], "i4", (2**26,)),
    Work("`odd_even_merge`, 2^25 keys", ["run", "std::odd_even_merge"], "i4", (2**25,)),
    Work("heat, 4096 x 4096, 500 steps", ["run", f"{ROOT}/examples/heat.dda", "-D", "steps=500"], "f4", (4096, 4096)),
]

TURNS = 4
"""One rank and two take so many turns, and each keeps its least median."""

SHRINK = 16
"""The same work on this fraction of the data gives the memory that does not grow with it."""


def measure(dda: Path, work: Work, ranks: int, folder: Path, repeat: int) -> dict[str, float]:
    files = (folder / "in.npy", "-o", folder / f"out{ranks}.npy")
    words = (*work.words, *files, "--target", "mpi", "--threads", 1, "--stats", "--repeat", repeat)
    return dict(json.loads(run(*MPIRUN, "-n", ranks, dda, *words).stderr.splitlines()[-1]))


def row(dda: Path, work: Work, folder: Path, repeat: int) -> str:
    np.save(folder / "in.npy", small := work.data(SHRINK))
    least = [measure(dda, work, 2, folder, 1) for _ in range(2)][-1]["host_bytes"]
    np.save(folder / "in.npy", data := work.data(1))
    # The first turn compiles, which would add to the peak.
    turns = [[measure(dda, work, ranks, folder, repeat) for ranks in (1, 2)] for _ in range(TURNS)]
    one, two = (min(turn[side]["run_ms"] for turn in turns) for side in (0, 1))
    expected, found = (np.load(folder / f"out{ranks}.npy") for ranks in (1, 2))
    if not np.allclose(found, expected, rtol=0, atol=0 if work.dtype == "i4" else 1e-5 * np.abs(expected).max()):
        raise Failed(f"{work.name}: two ranks disagree with one")
    last, share = turns[-1][1], data.nbytes / 2
    shares = (last["host_bytes"] - least) / (share - small.nbytes / 2)
    times = f"{one:.0f} | {two:.0f} | {one / two:.2f}x | {last['rounds']}"
    return f"| {work.name} | {times} | {share / MIB:.0f} | {last['host_bytes'] / MIB:.0f} | {shares:.1f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--dda", type=Path, default=ROOT / "target/release/dda", metavar="PATH", help="a binary with the feature mpi")
    add("--only", default="", metavar="TEXT", help="the rows whose names have this")
    add("--repeat", type=int, default=5, metavar="N", help="the runs that each median is taken over")
    args = parser.parse_args()
    print("| work | 1 rank, ms | 2 ranks, ms | speed | rounds | share, MiB | peak, MiB | growth, in shares |")
    print("| --- | --: | --: | --: | --: | --: | --: | --: |")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["DDA_CACHE_DIR"] = f"{folder}/cache"
        for work in WORK:
            if args.only in work.name:
                print(row(args.dda.resolve(), work, Path(folder), args.repeat), flush=True)


if __name__ == "__main__":
    try:
        main()
    except (Failed, Skipped) as error:
        sys.exit(str(error))

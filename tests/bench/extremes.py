"""A row for either device that has no peer: more keys than a 32-bit offset reaches."""

import json
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import machine
import numpy as np
from commands import Failed, run
from ours import Dda
from table import Cell, Lane, Measure, Table


def many_rows(dda: Dda, lane: Lane, device: str) -> Table:
    def measure(rows: int) -> Iterator[Cell]:
        machine.need_memory(26 * 10**9)
        # The rows repeat with an odd period, so an offset that wraps round lands on a different one.
        period = np.random.default_rng(0).integers(256, size=(100_003, 32), dtype=np.uint8)
        with tempfile.TemporaryDirectory(dir=dda.folder) as folder:
            given, taken = Path(folder, "given.npy"), Path(folder, "taken.npy")
            np.save(given, np.resize(period, (rows, 32)))
            stats = run(dda.path, "run", "std::sort", given, "-o", taken, "--stats", *dda.flags).stderr
            if not np.array_equal(np.load(taken, "r"), np.resize(np.sort(period), (rows, 32))):
                raise Failed("dda gave a wrong result")
        yield Cell(rows, "dda", json.loads(stats.splitlines()[-1])["run_ms"])

    def prepare(rows: Sequence[int]) -> Measure:
        return lambda: measure(*rows)

    title = f"`std::sort`: rows of 32 `u8` keys, on {device}, one run"
    return Table(f"{lane}/many-rows", lane, title, "rows", dda.lengths(2**27 + 1), [prepare], on_request=True)

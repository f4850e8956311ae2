"""Our side of the tables of `dda sort`, timed by its `--stats` and checked by a hash of the keys."""

import json
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import machine
import numpy as np
from commands import Failed, once, run
from data import Data, Keys, Stored
from ours import Dda
from table import Cell, Lane, Measure, Row, Side, Table

Stats = Mapping[str, Any]
"""A line of `--stats`."""

METHODS = ["merge", "quick", "radix"]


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

    def by_threshold(self, lane: Lane, keys: Keys, device: str, heights: range) -> Table:
        def prepare(rows: Sequence[Row]) -> Measure:
            if lane == "gpu":
                self.precompile(keys.scalar, METHODS, rows)
            lists = ["--method", ",".join(METHODS), "--threshold", ",".join(map(str, rows))]
            runs = self.prepare(keys, "--repeat", min(self.dda.repeat, 3), *lists)
            return lambda: (Cell(it["threshold"], it["method"], it["run_ms"]) for it in runs())

        title = f"`dda sort`: 2^24 `{keys.scalar}` keys, on {device}, by `--threshold` and `--method`"
        rows = self.dda.lengths(*(2**height for height in heights))
        return Table(f"{lane}/sort-threshold", lane, title, "threshold", rows, [prepare])

    def precompile(self, scalar: str, methods: Sequence[str], thresholds: Sequence[int]) -> None:
        """Fills the caches side by side, to shorten the benchmark. A GPU's code serves for any length."""
        few, lists = Keys.array(scalar, 2**16), ["--method", ",".join(methods), "--threshold"]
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

    with ThreadPoolExecutor(machine.cores()) as pool:
        hashes, in_order = zip(*pool.map(of_part, range(0, len(keys), part)), strict=True)
    return sum(hashes) % 2**64, all(in_order)

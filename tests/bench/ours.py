"""Our side of a table: a program, timed by `dda bench` and checked by the checksums of its outputs."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import machine
from commands import ROOT, Failed, run
from table import Cell, Measure, Row, Side

BITONIC = ROOT / "tests/programs/bitonic.dda"


@dataclass(frozen=True)
class Axis:
    """A size or a setting of `dda bench`, and its value in each row."""

    name: str
    value: Callable[[Row], object] = lambda row: row

    def flag(self, rows: Sequence[Row]) -> str:
        values = ",".join(str(self.value(row)) for row in rows)
        return f"-D{self.name}={values}" if len(self.name) == 1 else f"--{self.name}={values}"

    def holds(self, row: Row, result: Mapping[str, Any]) -> bool:
        return bool({**result, **result["sizes"]}[self.name] == self.value(row))


HEIGHT = Axis("h", lambda row: row.bit_length() - 1)
LENGTH = Axis("n")


def median_filter(side: int) -> list[str]:
    return ["std::select", "-e", "median_filter", "--type", "u8", f"-Drows={side}", f"-Dcols={side}"]


@dataclass(frozen=True)
class Dda:
    path: Path
    folder: Path
    """For data."""
    code_folder: Path
    repeat: int
    flags: Sequence[object]
    small: bool
    """Whether sizes are cut down to try the benchmark itself, with the simulator in place of a GPU."""

    def with_flags(self, *flags: object) -> "Dda":
        return replace(self, flags=(*flags, *self.flags))

    def at_most(self, repeat: int) -> "Dda":
        return replace(self, repeat=min(self.repeat, repeat))

    def on_gpu(self) -> "Dda":
        return self.with_flags("--target", "sim" if self.small else "cuda")

    def gpu_name(self) -> str:
        return "the simulator" if self.small else (machine.gpu() or ["a GPU"])[0]

    def total(self, bits: int) -> int:
        return 1 << (12 if self.small else bits)

    def lengths(self, *rows: int) -> list[int]:
        return sorted({min(row, 256) for row in rows} if self.small else rows)

    def side(
        self,
        program: Sequence[object],
        down: Axis,
        expected: Callable[[Row, str], Sequence[int]],
        columns: Sequence[str] = ("dda",),
        across: Axis | None = None,
    ) -> Side:
        """All the cells come from one process, since opening a GPU takes longer than most of them."""

        def bench(rows: Sequence[Row], *flags: object) -> str:
            lists = [down.flag(rows), *([across.flag(columns)] if across else [])]
            return run(self.path, "bench", *program, *lists, *self.flags, "--untuned", *flags).stdout

        def prepare(rows: Sequence[Row]) -> Measure:
            bench(rows, "--compile-only")
            sums = {(row, column): list(expected(row, column)) for row in rows for column in columns}

            def measure() -> Iterator[Cell]:
                results = json.loads(bench(rows, "--json", "--repeat", self.repeat))["results"]
                for row, column in sums:
                    [result] = (
                        it for it in results if down.holds(row, it) and (not across or across.holds(column, it))
                    )
                    if "refused" in result:
                        continue
                    if result["crc32"] != sums[row, column]:
                        raise Failed(f"{column} gave a wrong result")
                    yield Cell(row, column, result["run_ms"])

            return measure

        return prepare

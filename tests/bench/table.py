"""What the benchmark is made of: tables, whose sides each measure some of the cells."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

Lane = Literal["cpu", "gpu"]

CPU_TURNS = 3
"""Others may share a CPU's cores, and slow it for seconds at a time."""

Row = Any
"""A size, or a name."""


@dataclass(frozen=True)
class Cell:
    row: Row
    column: str
    ms: float
    note: str = ""


Measure = Callable[[], Iterable[Cell]]

Side = Callable[[Sequence[Row]], Measure]
"""Makes the data and the code for some rows, beside all other sides, and gives the part that is timed alone."""


@dataclass(frozen=True)
class Table:
    name: str
    lane: Lane
    title: str
    header: str
    rows: Sequence[Row]
    sides: Sequence[Side]
    base: str = "dda"
    """The column that the others are compared with, if there is one of this name."""
    on_request: bool = False
    """Too slow for the whole suite: it runs only when it is named."""
    turns: int = 1
    """How often its sides are timed, one after the other. Each cell keeps its least time."""

    def chosen(self, only: Sequence[str]) -> list[Row]:
        """The rows, named like gpu/rows/1024, that are among or under those in `only`."""
        prefixes = tuple(f"{name}/" for name in only)
        if self.on_request:
            prefixes = tuple(prefix for prefix in prefixes if prefix.startswith(f"{self.name}/"))
        elif not only or self.lane in only:
            return list(self.rows)
        return [row for row in self.rows if f"{self.name}/{row_name(row)}/".startswith(prefixes)]


def row_name(row: Row) -> str:
    """Large sizes at or just above a power of two are written with it, as in 2^24 and 2^27+1."""
    if isinstance(row, str):
        return row
    if row == 10**9:
        return "10^9"
    power = row.bit_length() - 1
    rest = row - 2**power
    return str(row) if power < 16 or rest > 1 else f"2^{power}{'+1' * rest}"


def up_to(most: int, side: Side) -> Side:
    """Leaves out the rows that would take a side too long."""

    def prepare(rows: Sequence[Row]) -> Measure:
        kept = [row for row in rows if row <= most]
        return side(kept) if kept else tuple

    return prepare

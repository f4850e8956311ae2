"""What was measured: a line of JSON for each cell, written as it comes, and the Markdown of it."""

import json
import math
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from table import Cell, Row, Table, row_name

Record = dict[str, Any]


class Results:
    """A later record of a cell or a table takes the place of an earlier one."""

    def __init__(self, path: Path | None = None) -> None:
        self.path, self.lock = path, threading.Lock()
        self.runs: list[Record] = []
        self.tables: dict[str, Record] = {}
        self.cells: dict[tuple[str, Row, str], Record] = {}
        self.excuses: list[Record] = []

    @staticmethod
    def of(records: Iterable[Record]) -> "Results":
        results = Results()
        for record in records:
            results.record(record)
        return results

    def declare(self, table: Table) -> None:
        self.record({"table": table.name, "title": table.title, "header": table.header, "base": table.base})

    def add(self, table: Table, side: int, cell: Cell) -> None:
        """Of the turns in one run, the quickest stands."""
        if cell.ms < (self.ms(table.name, cell.row, cell.column) or math.inf):
            self.record({"table": table.name, "side": side, **vars(cell)})

    def excuse(self, table: Table, rows: Sequence[Row], outcome: str, why: str) -> None:
        self.record({"table": table.name, "rows": list(rows), "outcome": outcome, "why": why})

    def record(self, record: Record) -> None:
        with self.lock:
            if "machine" in record:
                self.runs.append(record)
            elif "title" in record:
                self.tables[record["table"]] = record
            elif "ms" in record:
                self.cells[record["table"], record["row"], record["column"]] = record
            else:
                self.excuses.append(record)
            if self.path:
                with self.path.open("a") as file:
                    print(json.dumps(record), file=file)

    def ms(self, table: str, row: Row, column: str) -> float | None:
        return self.cells.get((table, row, column), {}).get("ms")

    def axes(self, table: str) -> tuple[list[Row], list[str]]:
        """The rows and the columns in which a table has any cell."""
        cells = [cell for (name, *_), cell in list(self.cells.items()) if name == table]
        cells.sort(key=lambda cell: (cell["column"] != self.tables[table]["base"], cell["side"]))
        return sorted({cell["row"] for cell in cells}), list(dict.fromkeys(cell["column"] for cell in cells))

    def markdown(self, name: str) -> str:
        """In brackets is a cell's time over that of the table's base column."""
        rows, columns = self.axes(name)
        if not rows:
            return "Not measured."
        table = self.tables[name]

        def text(row: Row, column: str) -> str:
            cell, base = self.cells.get((name, row, column)), self.ms(name, row, table["base"])
            if cell is None:
                return ""
            ratio = f" ({figure(cell['ms'] / base)}x)" if base and column != table["base"] else ""
            return figure(cell["ms"]) + ratio + (f"<br><sub>{cell['note']}</sub>" if cell["note"] else "")

        lines = [[row_name(row), *(text(row, column) for column in columns)] for row in rows]
        return f"{table['title']}:\n\n{pipes([table['header'], *columns], lines, labels=0)}"

    def troubles(self) -> list[str]:
        """A line for each reason that a table lacks some cells."""
        rows: dict[tuple[str, str, str], dict[str, None]] = {}
        for it in self.excuses:
            rows.setdefault((it["outcome"], it["table"], it["why"]), {}).update(
                dict.fromkeys(map(row_name, it["rows"]))
            )
        return [f"{outcome}: {table} {' '.join(names)}: {why}" for (outcome, table, why), names in rows.items()]


def by_processor(records: Iterable[Record]) -> dict[str, Results]:
    """Each run's records follow the one that names its machine."""
    machines: dict[str, Results] = {}
    for record in records:
        if "machine" in record:
            results = machines.setdefault(record["processor"], Results())
        results.record(record)
    return machines


def pipes(header: Sequence[str], rows: Sequence[Sequence[str]], labels: int) -> str:
    rule = ["---" if column < labels else "--:" for column in range(len(header))]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, rule, *rows])


def figure(value: float) -> str:
    """Three significant digits, or all those of a whole number."""
    return f"{value:,.0f}" if value >= 99.95 or not value else f"{value:#.3g}" if value >= 1e-4 else f"{value:.6f}"

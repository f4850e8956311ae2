"""Runs tables: every side is prepared at once, and then the timed parts take turns.

The CPU's tables and the GPU's are two lanes. A large machine runs them together, on cores of their own.
"""

import os
import sys
import traceback
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field

from commands import Failed, Skipped, clock
from results import Results
from table import Measure, Row, Table, row_name

PREPARING_SHARE = 0.25
"""Once this much of the budget has gone, timing starts with the sides that are ready."""


@dataclass
class Job:
    table: Table
    side: int
    rows: Sequence[Row]
    prepared: Future[Measure] = field(init=False)

    def prepare(self) -> Measure:
        clock.check()
        return self.table.sides[self.side](self.rows)

    def measure(self, results: Results) -> list[Row]:
        """Records each cell as it comes. Gives the rows that a failure may have taken with it."""
        left = list(self.rows)
        try:
            clock.check()
            for cell in self.prepared.result()():
                results.add(self.table, self.side, cell)
                left = [row for row in left if row != cell.row]
        except Skipped as reason:
            results.excuse(self.table, left or self.rows, "skipped", str(reason).splitlines()[0])
        except Exception as error:
            why = str(error) if isinstance(error, Failed) else traceback.format_exc(-3)
            results.excuse(self.table, left or self.rows, "failed", why)
            return left if len(self.rows) > 1 else []
        return []

    def start(self, pool: ThreadPoolExecutor) -> "Job":
        self.prepared = pool.submit(self.prepare)
        return self


def run_tables(chosen: Sequence[tuple[Table, Sequence[Row]]], results: Results) -> None:
    cores = sorted(os.sched_getaffinity(0))
    pool = ThreadPoolExecutor(3 * len(cores))
    lanes = [jobs(chosen, lane, pool) for lane in ("gpu", "cpu")]
    wait([job.prepared for lane in lanes for job in lane], clock.budget and PREPARING_SHARE * clock.budget)
    sides = {job.prepared for lane in lanes for job in lane}
    log(f"{sum(side.done() for side in sides)} of {len(sides)} sides are prepared")
    together = len(cores) >= 8 and all(lanes)
    shares = [cores[: len(cores) // 2], cores[len(cores) // 2 :]] if together else [cores, cores]
    runners = ThreadPoolExecutor(1 + together)
    running = [runners.submit(run_lane, lane, share, results) for lane, share in zip(lanes, shares, strict=True)]
    # Commands end when the time is up. Work within this process cannot be stopped, and is left behind.
    left = clock.left()
    for lane in wait(running, None if left is None else left + 1).done:
        lane.result()


def jobs(chosen: Sequence[tuple[Table, Sequence[Row]]], lane: str, pool: ThreadPoolExecutor) -> list[Job]:
    """A CPU's speed drifts, so its sides take turns at each row. A GPU is slow to open, so each takes all."""
    return [
        job
        for table, rows in chosen
        if table.lane == lane
        for group in ([rows] if lane == "gpu" else [[row] for row in rows])
        for job in [Job(table, side, group).start(pool) for side in range(len(table.sides))] * table.turns
    ]


def run_lane(jobs: list[Job], cores: list[int], results: Results) -> None:
    """Runs the first job that is ready, and so on. At the end, failed jobs are tried a row at a time."""
    os.sched_setaffinity(0, cores)
    again: list[Job] = []
    while jobs:
        wait([job.prepared for job in jobs], clock.left(), FIRST_COMPLETED)
        job = jobs.pop(next((index for index, job in enumerate(jobs) if job.prepared.done()), 0))
        start = clock.elapsed()
        again += [Job(job.table, job.side, [row]) for row in job.measure(results)]
        if (took := clock.elapsed() - start) > 2:
            log(f"{job.table.name} {' '.join(map(row_name, job.rows))}, side {job.side + 1}, took {took:.1f} s")
    with ThreadPoolExecutor(1) as pool:
        for job in again:
            job.start(pool).measure(results)


def log(text: str) -> None:
    print(f"[{clock.elapsed():5.1f} s] {text}", file=sys.stderr, flush=True)

"""The experiments of Burrows and Haveraaen (2009), and of Faujdar and Ghrera (2016)."""

from collections.abc import Sequence
from dataclasses import replace

import cpu
import machine
from data import Data, Keys
from ours import BITONIC, HEIGHT, LENGTH, Axis, Dda
from table import Row, Side, Table, up_to

DISTRIBUTIONS = ["uniform", "gaussian", "zero", "bucket", "staggered", "sorted"]
SPLITS = ["fused", "blocks"]
LONGEST = {"zero": 2_500_000, "sorted": 2_500_000}
"""Past 100,000 keys, one thread has time only for those that are in order already."""


def tables(dda: Dda, data: Data) -> list[Table]:
    """The last takes the most time, and adds the least."""
    device, alone = dda.gpu_name(), dda.with_flags("--threads", 1).at_most(5)
    processor = machine.one_thread()
    # A run of transposition takes up to a second.
    slow = dda.at_most(3)

    def in_order(count: int, distribution: str = "uniform") -> list[int]:
        return data.checksums(data.sorted(Keys.array("i32", count, distribution)))

    def in_c(dda: Dda, column: str, name: str, distribution: str = "uniform") -> Side:
        def keys(count: int) -> Keys:
            return Keys.array("i32", count, distribution)

        return cpu.Peers(dda, data).side(column, name, keys, lambda count: data.sorted(keys(count)))

    def by_block(name: str, dda: Dda, program: Sequence[object], count: int, title: str, blocks: list[Row]) -> Table:
        side = dda.on_gpu().side(program, Axis("block"), lambda *_: in_order(count), SPLITS, Axis("split"))
        return Table(f"paper/{name}", "gpu", f"{title}, by `--split`, on {device}", "block", blocks, [side], "fused")

    def by_data(dda: Dda, names: Sequence[str] = DISTRIBUTIONS) -> Side:
        return dda.on_gpu().side(["std::transposition"], LENGTH, in_order, names, Axis("data"))

    def transposition(name: str, title: str, side: Side, *counts: int) -> Table:
        title = f"`std::transposition` on {device}, {title}"
        return Table(f"paper/transposition/{name}", "gpu", title, "keys", dda.lengths(*counts), [side])

    bitonic = Table(
        "paper/bitonic",
        "cpu",
        f"Bitonic sort of one array of `i32` keys, on {processor}, and on {device}",
        "keys",
        dda.lengths(*(2**height for height in range(10, 23, 2))),
        [
            alone.side([BITONIC], HEIGHT, lambda count, _: in_order(count), ["dda, CPU"]),
            in_c(alone, "recursive, in C", "bitonic"),
        ],
        "dda, CPU",
    )
    on_gpu = dda.on_gpu().side([BITONIC], HEIGHT, lambda count, _: in_order(count), ["dda, GPU"])
    [many], [few] = dda.lengths(2**20), dda.lengths(10_000)
    counts = 1000, 10_000, 100_000, 500_000
    return [
        bitonic,
        replace(bitonic, lane="gpu", sides=[on_gpu]),
        transposition("early-exit", "with early exit", by_data(slow), *counts),
        transposition("early-exit", "with early exit", by_data(dda.at_most(1), ["uniform", *LONGEST]), 2_500_000),
        by_block(
            "splits", dda, [BITONIC, HEIGHT.flag([many])], many, "`bitonic`: 2^20 keys", [32, 64, 128, 256, 512, 1024]
        ),
        transposition("parallel", "every phase", by_data(slow.with_flags("--no-early-exit")), *counts),
        by_block(
            "transposition/blocks",
            slow,
            ["std::transposition", LENGTH.flag([few])],
            few,
            "`std::transposition`: 10,000 uniform keys",
            [2**power for power in range(11)],
        ),
        Table(
            "paper/transposition/sequential",
            "cpu",
            f"Transposition sort in C, with early exit, on {processor}",
            "keys",
            dda.lengths(*counts, 2_500_000),
            [up_to(LONGEST.get(name, 100_000), in_c(slow, name, "transposition", name)) for name in DISTRIBUTIONS],
        ),
        transposition(
            "early-exit", "with early exit", by_data(dda.at_most(1), ["gaussian", "bucket", "staggered"]), 2_500_000
        ),
    ]

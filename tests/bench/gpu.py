"""The GPU's tables: against CUB, Triton, PyTorch and CuPy, and against the device's limits."""

import math
from collections.abc import Callable, Sequence

import cub
import frameworks
from data import Data, Keys, Stored
from frameworks import plain
from ours import BITONIC, HEIGHT, LENGTH, Axis, Dda, median_filter
from table import Side, Table, up_to


def tables(dda: Dda, data: Data, cuda: cub.Peers) -> list[Table]:
    dda, python, total = dda.on_gpu(), frameworks.Peers(dda.repeat), dda.total(26)

    def table(name: str, title: str, header: str, rows: Sequence[int], *sides: Side) -> Table:
        return Table(f"gpu/{name}", "gpu", f"{title}, on {dda.gpu_name()}", header, rows, sides)

    def words(row: int) -> Keys:
        return Keys("u32", total, row)

    def floats(row: int) -> Keys:
        return Keys("f32", total, row)

    def array(count: int) -> Keys:
        return Keys.array("u32", count)

    def signal(row: int) -> Keys:
        return Keys("c64", total // 2, row)

    def given(keys: Callable[[int], Keys]) -> Callable[[int], Stored]:
        return lambda row: data.given(keys(row))

    def in_order(keys: Callable[[int], Keys]) -> Callable[[int], Stored]:
        return lambda row: data.sorted(keys(row))

    def sort(program: Sequence[object], down: Axis, keys: Callable[[int], Keys], column: str = "dda") -> Side:
        flags = [*program, "--type", keys(1).scalar]
        return dda.side(flags, down, lambda row, _: data.checksums(data.sorted(keys(row))), [column])

    def copy(keys: Callable[[int], Keys]) -> Side:
        return python.side("a copy", given(keys), given(keys), plain(lambda keys: keys.clone()))

    side = math.isqrt(total)
    image, whole = Keys("u8", total, side), ["--total", total]
    argsort = ["std::sort", "-e", "argsort", "--type", "f32", *whole]
    top_8 = ["std::select", "-e", "top_k", "-Dk=8", "--type", "f32", *whole]
    cumsum = ["std::scan", "-e", "cumsum", "--type", "u32"]
    torch_sort = plain(lambda keys: keys.sort().values)
    return [
        table(
            "rows",
            "`bitonic`: 2^26 `u32` keys in rows",
            "row",
            dda.lengths(*cub.ROWS),
            sort([BITONIC, *whole], HEIGHT, words),
            cuda.side("sort", words, data.sorted),
            up_to(4096, python.side("tl.sort", given(words), in_order(words), frameworks.triton_sort)),
            python.side("torch.sort", given(words), in_order(words), torch_sort, as_float=True),
        ),
        table(
            "array",
            "`bitonic`: one array of `u32` keys, in place",
            "keys",
            dda.lengths(2**16, 2**20, 2**24, 2**28),
            sort([BITONIC], HEIGHT, array),
            cuda.side("sort", array, data.sorted),
        ),
        table(
            "any-length",
            "`std::sort`: 2^26 keys in rows",
            "row",
            dda.lengths(1000, 1024),
            sort(["std::sort", *whole], LENGTH, words, "u32"),
            sort(["std::sort", *whole], LENGTH, floats, "f32"),
        ),
        table(
            "narrow",
            "`bitonic`: 2^26 `u16` keys in rows",
            "row",
            dda.lengths(256, 1024, 4096),
            sort([BITONIC, *whole], HEIGHT, lambda row: Keys("u16", total, row)),
            sort([BITONIC, *whole], HEIGHT, words, "dda on `u32`"),
        ),
        table(
            "argsort",
            "`argsort`: 2^26 `f32` keys in rows",
            "row",
            dda.lengths(256, 1024),
            dda.side(argsort, LENGTH, lambda row, _: data.checksums(data.ranked(floats(row), None)[1])),
            python.side("torch.sort", given(floats), lambda row: data.ranked(floats(row), None)[0], torch_sort),
        ),
        table(
            "top-8",
            "`top_k`: 8 of each row of 2^26 `f32` keys, with their indices",
            "row",
            dda.lengths(128, 256, 384),
            dda.side(top_8, LENGTH, lambda row, _: data.checksums(*data.ranked(floats(row), 8))),
            python.side(
                "torch.topk",
                given(floats),
                lambda row: data.ranked(floats(row), 8)[0],
                plain(lambda keys: keys.topk(8).values),
            ),
            copy(floats),
        ),
        table(
            "median",
            "`median_filter`: an 8192 x 8192 `u8` image",
            "window",
            [3, 5],
            dda.side(median_filter(side), Axis("k"), lambda k, _: data.checksums(data.median(image, k))),
            python.side("CuPy", given(lambda _: image), lambda k: data.median(image, k), frameworks.median_filter),
            copy(lambda _: image),
        ),
        table(
            "fft",
            "`fft`: 2^25 `c64` in rows",
            "row",
            dda.lengths(256, 1024, 4096),
            dda.side(["std::fft", "--total", total // 2], HEIGHT, lambda row, _: data.confirmed_fft(dda, signal(row))),
            python.side(
                "cuFFT",
                given(signal),
                lambda row: data.transformed(signal(row)),
                plain(lambda signal: frameworks.torch().fft.fft(signal)),
            ),
            copy(signal),
        ),
        table(
            "scan",
            "`cumsum`: one array of `u32`",
            "numbers",
            [total],
            dda.side(cumsum, LENGTH, lambda count, _: data.checksums(data.summed(array(count)))),
            cuda.side("scan", array, data.summed),
        ),
        table(
            "transposition",
            "`std::transposition`: random `u32` keys",
            "keys",
            dda.lengths(500_000, 1_000_000),
            sort(["std::transposition"], LENGTH, array),
            sort(["std::transposition", "--no-early-exit"], LENGTH, array, "with `--no-early-exit`"),
            up_to(500_000, cuda.side("transposition", array, data.sorted)),
        ),
    ]

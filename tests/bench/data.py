"""Inputs from `dda gen`, which are those that `dda bench` makes for itself, and the right results for them.

Each is made once, in a file that our side and the peers share.
"""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from commands import Failed, once, package, run
from numpy.typing import NDArray
from ours import Dda

Array = NDArray[Any]

KINDS = {"u": "uint", "i": "int", "f": "float", "c": "complex"}
DTYPES = {scalar: KINDS[scalar[0]] + scalar[1:] for scalar in ["u8", "u16", "i32", "u32", "f32", "f64", "c64"]}


@dataclass(frozen=True)
class Keys:
    """As many whole rows as `total` keys make."""

    scalar: str
    total: int
    row: int
    distribution: str = "uniform"

    @staticmethod
    def array(scalar: str, count: int, distribution: str = "uniform") -> "Keys":
        return Keys(scalar, count, count, distribution)

    def flags(self) -> list[object]:
        return ["--type", self.scalar, "--shape", f"{self.total // self.row},{self.row}"]


@dataclass(frozen=True)
class Stored:
    path: Path
    dtype: str
    shape: tuple[int, ...]

    def load(self) -> Array:
        return np.memmap(self.path, self.dtype, "c", shape=self.shape)


class Data:
    def __init__(self, dda: Dda) -> None:
        self.path, self.folder = dda.path, dda.folder

    def given(self, keys: Keys) -> Stored:
        path = self.generate(keys.scalar, keys.total, keys.distribution)
        return Stored(path, DTYPES[keys.scalar], (keys.total // keys.row, keys.row))

    @once
    def generate(self, scalar: str, total: int, distribution: str) -> Path:
        path = self.folder / f"{distribution}-{scalar}-{total}.bin"
        run(self.path, "gen", distribution, "-n", total, "--type", scalar, "-o", path)
        return path

    @once
    def sorted(self, keys: Keys) -> Stored:
        return self.store("sorted", keys, np.sort(self.given(keys).load()))

    @once
    def summed(self, keys: Keys) -> Stored:
        return self.store("summed", keys, np.cumsum(self.given(keys).load(), -1, DTYPES[keys.scalar]))

    @once
    def transformed(self, keys: Keys) -> Stored:
        return self.store("transformed", keys, package("scipy.fft").fft(self.given(keys).load()))

    @once
    def median(self, keys: Keys, window: int) -> Stored:
        image = np.asarray(self.given(keys).load())
        return self.store(f"median-{window}", keys, package("cv2").medianBlur(image, window))

    @once
    def ranked(self, keys: Keys, top: int | None) -> tuple[Stored, Stored]:
        """The `f32` keys of each row in order, or its `top` largest, and their indices. Ties keep their order."""
        given = self.given(keys).load()
        # No key is negative, so their bits are in the same order. With the index below, a plain sort is stable.
        packed = (~given.view(np.uint32) if top else given.view(np.uint32)).astype(np.int64)
        packed <<= 16
        packed |= np.arange(keys.row)
        packed.sort()
        indices = packed[:, :top] & 0xFFFF
        values = np.take_along_axis(given, indices, -1)
        return self.store(f"values-{top}", keys, values), self.store(f"indices-{top}", keys, indices)

    @once
    def checksum(self, stored: Stored) -> int:
        return zlib.crc32(stored.load().data)

    def checksums(self, *stored: Stored) -> list[int]:
        return list(map(self.checksum, stored))

    def confirmed_fft(self, dda: Dda, keys: Keys) -> list[int]:
        """No two FFTs round alike, so this is the checksum of dda's own result, once that is found close to SciPy's."""
        expected = self.transformed(keys)
        ours = Stored(expected.path.with_suffix(".ours.bin"), expected.dtype, expected.shape)
        run(dda.path, "run", "std::fft", self.given(keys).path, *keys.flags(), *dda.flags, "--untuned", "-o", ours.path)
        if not is_close(ours.load(), expected.load()):
            raise Failed("dda gave a wrong result")
        return [zlib.crc32(ours.load().data)]

    def store(self, name: str, keys: Keys, array: Array) -> Stored:
        path = self.folder / f"{name}-{keys.distribution}-{keys.scalar}-{keys.total}-{keys.row}.bin"
        array.tofile(path)
        return Stored(path, array.dtype.name, array.shape)


def is_close(found: Any, expected: Any) -> bool:  # noqa: ANN401
    """For arrays or tensors: whether no error is past 10^-5 of the largest value."""
    return bool(abs(found - expected).max() <= 1e-5 * abs(expected).max())

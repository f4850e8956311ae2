"""What the machine under test is, and has."""

import os
import platform
import re
from pathlib import Path

import numpy as np
from commands import Failed, Skipped, once, run


def processor() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return re.sub(r"\(R\)|\(TM\)| Processor", "", model[1]) if model else platform.machine()


def cores() -> int:
    """Those that this thread may run on."""
    return len(os.sched_getaffinity(0))


def all_cores() -> str:
    return f"{cores()} cores of {processor()}"


def one_thread() -> str:
    return f"{processor()}, one thread"


def wider_than_avx2() -> list[str]:
    """NumPy's names for the instruction sets."""
    found = np.show_config(mode="dicts")["SIMD Extensions"].get("found", [])
    return [name for name in found if name.startswith(("AVX512", "X86_V4"))]


def vectors(avx2: bool) -> str:
    if avx2:
        return "held to AVX2"
    return "with AVX-512" if wider_than_avx2() else "with its widest vectors"


@once
def gpu() -> tuple[str, str] | None:
    """Its name, and its driver's version."""
    try:
        found = run("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader", "--id=0").stdout
    except (Failed, Skipped):
        return None
    name, _, driver = found.strip().rpartition(", ")
    return name, driver


def need_gpu() -> None:
    if not gpu():
        raise Skipped("there is no NVIDIA GPU")


def need_memory(size: int) -> None:
    if os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") < size:
        raise Skipped(f"it needs {size / 10**9:.0f} GB of memory")

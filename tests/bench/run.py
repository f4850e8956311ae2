"""Times dda beside its peers, checks every output, writes the results as JSON lines, and prints Markdown."""

import argparse
import contextlib
import os
import shlex
import shutil
import sys
import tempfile
from importlib import metadata
from pathlib import Path

import compiling
import cpu
import cub
import extremes
import gpu
import machine
import papers
import sorting
import targets
from commands import ROOT, Failed, Skipped, clock
from data import Data
from lanes import run_tables
from ours import Dda
from results import Results
from table import Table

PACKAGES = ["numpy", "scipy", "opencv-python-headless", "torch", "triton", "cupy-cuda13x", "cupy-cuda12x"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--dda", type=Path, default=ROOT / "target/release/dda", metavar="PATH", help="the binary to time")
    add("--only", nargs="+", default=[], metavar="ROWS", help="such as cpu, gpu/rows, gpu/rows/32 or gpu/array/2^24")
    add("--results", type=Path, default=ROOT / "target/bench/results.jsonl", metavar="PATH", help="the file to write")
    add("--budget", type=float, metavar="SECONDS", help="skip whatever is left after this long")
    add("--dda-args", default="", metavar="FLAGS", help="more flags for dda, as in --dda-args='--block 256'")
    add("--repeat", type=int, default=9, metavar="N", help="the runs that each median is taken over")
    add("--small", action="store_true", help="try the benchmark itself: tiny sizes, and the simulator for a GPU")
    add("--peers", type=Path, metavar="PATH", help="a binary of the GPU peers, to use in place of nvcc")
    add("--build-peers", metavar="ARCH", help="only build that binary, such as for sm_90, and print its path")
    args = parser.parse_args()

    if args.build_peers:
        print(cub.build(args.build_peers))
        return 0
    if not args.dda.is_file():
        parser.error(f"{args.dda} does not exist; run `cargo build --release`, or give --dda")
    clock.budget = args.budget
    in_memory = Path("/dev/shm").is_dir() and shutil.disk_usage("/dev/shm").free > 16 << 30
    with tempfile.TemporaryDirectory(dir="/dev/shm" if in_memory else None, ignore_cleanup_errors=True) as data:
        # Libraries are built in the second, and the first may not allow them to be loaded.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as code:
            use_caches_in(Path(code))
            dda = Dda(args.dda.resolve(), Path(data), Path(code), args.repeat, shlex.split(args.dda_args), args.small)
            tables = every_table(dda, args.peers and args.peers.resolve())
            for name in args.only:
                if not any(table.chosen([name]) for table in tables):
                    names = ", ".join(dict.fromkeys(table.name for table in tables))
                    parser.error(f"no row is called {name}; the tables are {names}")
            chosen = [(table, rows) for table in tables if (rows := table.chosen(args.only))]
            results = start_results(args.results, [table for table, _ in chosen])
            run_tables(chosen, results)
            show(results)
    return any(excuse["outcome"] == "failed" for excuse in results.excuses)


def every_table(dda: Dda, peers: Path | None) -> list[Table]:
    """Those that matter most come first, in case the time runs out."""
    data, device, processor = Data(dda), dda.gpu_name(), machine.processor()
    *experiments, longest = papers.tables(dda, data)
    cuda = cub.Peers(data, dda.repeat, peers)
    return [
        *gpu.tables(dda, data, cuda),
        *cpu.tables(dda, data),
        *sorting.tables(dda, data, cuda),
        compiling.compile_times(dda.on_gpu(), data, "gpu", device),
        compiling.compile_times(dda, data, "cpu", processor),
        *experiments,
        compiling.tuning(dda.on_gpu(), "gpu", device),
        compiling.tuning(dda.with_flags("--threads", 1), "cpu", machine.one_thread()),
        longest,
        extremes.many_rows(dda.on_gpu(), "gpu", device),
        extremes.many_rows(dda, "cpu", processor),
    ]


def use_caches_in(folder: Path) -> None:
    """The user's caches are left alone, and none of ours is turned off."""
    for name in ("DDA_CACHE_DIR", "CUDA_CACHE_PATH", "TRITON_CACHE_DIR", "CUPY_CACHE_DIR"):
        os.environ[name] = str(folder / name.lower())
    os.environ.update(DDA_CACHE_MB="4096", CUDA_CACHE_DISABLE="0", CUDA_CACHE_MAXSIZE=str(2 << 30))


def start_results(path: Path, tables: list[Table]) -> Results:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("")
    results, versions = Results(path), []
    for name in PACKAGES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            versions.append(f"{name} {metadata.version(name)}")
    whole = machine.all_cores()
    if device := machine.gpu():
        whole += f", and one {device[0]} with driver {device[1]}"
    names = {"processor": machine.processor(), "gpu": device and device[0]}
    results.record({"machine": whole, **names, "packages": versions})
    for table in tables:
        results.declare(table)
    return results


def show(results: Results) -> None:
    print("Medians, in milliseconds. In brackets, the time over that in the first column.")
    for name in results.tables:
        print(f"\n### {name}\n\n{results.markdown(name)}")
    verdicts = targets.markdown({machine.processor(): results})
    print(f"\n### Musts and goals\n\n{verdicts}\n", *results.troubles(), sep="\n")


if __name__ == "__main__":
    try:
        status = main()
    except (Failed, Skipped) as error:
        sys.exit(str(error))
    sys.stdout.flush()
    # A peer that is past the budget may still be compiling, and is not waited for.
    os._exit(status)

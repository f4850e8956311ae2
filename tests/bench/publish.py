"""Writes the benchmark's results into README.md, docs/performance.md and the plots, so no figure is typed."""

import argparse
import functools
import json
import re
from pathlib import Path

import plots
import targets
from commands import ROOT
from results import Results, by_processor, figure, pipes

FOLDER = ROOT / "docs/benchmark"
PAGES = [ROOT / "README.md", ROOT / "docs/performance.md"]
MARKED = re.compile(r"(<!-- benchmark: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)

HEADLINES = [
    ("sort rows of 1024 32-bit keys", "gpu/rows", 1024, "CUB kernel", "the best hand-written CUB kernel"),
    ("the same", "gpu/rows", 1024, "tl.sort", "Triton's `tl.sort`"),
    ("the same", "cpu/rows", 1024, "NumPy", "NumPy"),
    ("top 8 of rows of 256", "gpu/top-8", 256, "torch.topk", "PyTorch"),
    ("sort one array of 2^20 keys", "gpu/array", 2**20, "CUB radix", "CUB's radix sort"),
    ("sort one array of 2^24 keys", "gpu/array", 2**24, "CUB radix", "CUB's radix sort"),
    ("`dda sort`, 2^28 keys", "gpu/sort", 2**28, "CUB radix", "CUB's radix sort"),
    ("`dda sort`, 10^9 `f64` from the host", "gpu/sort-host", 10**9, "copy, Thrust, copy", "copy, Thrust, copy"),
    ("`dda sort`, 2^24 keys", "cpu/sort", 2**24, "NumPy", "NumPy"),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "results", nargs="*", type=Path, help="files from run.py; later ones win on a processor [default: the kept one]"
    )
    paths = parser.parse_args().results or [FOLDER / "results.jsonl"]
    lines = "".join(path.read_text() for path in paths)
    records = [json.loads(line) for line in lines.splitlines()]
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / "results.jsonl").write_text(lines)
    latest, machines = Results.of(records), by_processor(records)
    plots.draw_all(latest, FOLDER)
    for page in PAGES:
        page.write_text(MARKED.sub(functools.partial(fill, page, latest, machines), page.read_text()))


def fill(page: Path, latest: Results, machines: dict[str, Results], marked: re.Match[str]) -> str:
    opening, name, closing = marked.groups()
    if name.endswith(".svg"):
        text = f"![{plots.PLOTS[Path(name).stem][0]}]({(FOLDER / name).relative_to(page.parent)})"
    else:
        text = section(name, latest, machines)
    return f"{opening}\n{text}\n\n{closing}"


def section(name: str, latest: Results, machines: dict[str, Results]) -> str:
    """A table is given for each processor that ran it, and a summary for the last."""
    summaries = {"machine": machine, "headlines": headlines, "papers": papers}
    if name in summaries:
        return summaries[name](latest)
    if name == "targets":
        return targets.markdown(machines)
    return "\n\n".join(it.markdown(name) for it in machines.values() if name in it.tables) or "Not measured."


def machine(results: Results) -> str:
    return "\n".join(dict.fromkeys(f"- {run['machine']}; {', '.join(run['packages'])}." for run in results.runs))


def headlines(results: Results) -> str:
    device = next((run["gpu"] for run in reversed(results.runs) if run.get("gpu")), "a GPU")
    thread = f"one thread of {results.runs[-1]['processor']}"
    rows = [
        [work, device if table.startswith("gpu") else thread, name, ratio(results, table, row, peer, "dda")]
        for work, table, row, peer, name in HEADLINES
        if results.ms(table, row, peer)
    ]
    return pipes(["work", "on", "against", "dda's speed"], rows, labels=3)


def papers(results: Results) -> str:
    def time(distribution: str) -> str:
        ms = results.ms("paper/transposition/early-exit", 2_500_000, distribution)
        return f"{figure(ms)} ms" if ms else "not measured"

    def speed(column: str) -> str:
        return ratio(results, "paper/bitonic", 2**20, "recursive, in C", column)

    rows = [
        ["the DDA sorter's speed over the recursive one's, on a CPU", "0.71x", speed("dda, CPU")],
        ["a GPU's speed over a sequential sorter's", "7x to 11x", speed("dda, GPU")],
        ["transposition sort of 2,500,000 uniform keys", "2,221,000 ms", time("uniform")],
        ["the same, sorted, with early exit", "2.2 ms", time("sorted")],
    ]
    return pipes(["result", "in the paper", "here"], rows, labels=1)


def ratio(results: Results, table: str, row: int, peer: str, ours: str) -> str:
    over, under = results.ms(table, row, peer), results.ms(table, row, ours)
    return f"{figure(over / under)}x" if over and under else "not measured"


if __name__ == "__main__":
    main()

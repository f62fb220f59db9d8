"""Measures the wait from an edit to an up-to-date document, and what keeping track costs.

Run it with the Python of the test environment, on Linux, after `cargo build --release`:

    "$(tests/setup)/bin/python" benches/current.py

Each edit is made to three copies of a document. One is brought up to date with `changed`, one is run
with `restart`, and one is knitted by Rscript with `cache=TRUE, autodep=TRUE`. An answer is wrong if
its text is not that of the same tool starting afresh. `rmd-editor run` tracks nothing, so it is what
the cost of tracking is measured against. It exits with 1 if a target is missed.
"""

import argparse
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from kernels import Server, chunks, parse_arguments, serving

DOCUMENTS = Path(__file__).parent / "documents"
VIGNETTES = [
    *("dplyr/dplyr", "dplyr/grouping", "dplyr/colwise", "dplyr/base"),
    *("magrittr/magrittr", "tidyselect/syntax", "glue/glue"),
]
# For our documents, in the order in which they are made: a text, and what replaces it.
NEW_DATA = ("orders.csv", "")
EDITS = {
    "sales.Rmd": [
        *(("width = 0.8", "width = 0.5"), ("age >= 21", "age >= 30"), ("bins = 10", "bins = 20")),
        *(("price * quantity", "price * quantity * 1.2"), ("price = 30", "price = 35")),
        *(("replicate(40", "replicate(41"), NEW_DATA, ("regions), 4", "regions), 6")),
    ],
    "segments.Rmd": [
        *(('"grey"', '"red"'), ("mean(spent)", "median(spent)"), ("by = 10", "by = 5")),
        *(("span = 0.5", "span = 0.6"), ("-n)], 3", "-n)], 4")),
        *(("price * quantity", "price * quantity + 1"), NEW_DATA),
    ],
    "returns.qmd": [
        *(("width=0.8", "width=0.5"), ("age >= 21", "age >= 30"), ("bins=10", "bins=20")),
        *(("*= adults.quantity", "*= adults.quantity * 1.2"), ("head(4)", "head(6)")),
        *(("range(200)", "range(201)"), NEW_DATA),
    ],
}
# As knitr's manual advises, a chunk that sets options or attaches packages is not cached.
KNIT = """knitr::opts_chunk$set(cache = {cache}, autodep = {cache}, error = TRUE)
knitr::opts_hooks$set(cache = function(chunk) {{
  if (any(grepl("opts_chunk|options[(]|library[(]", chunk$code))) chunk$cache <- FALSE
  chunk
}})
invisible(knitr::knit("{name}", "out.md", quiet = TRUE))"""
CHUNK = re.compile(r"^```\{r([^}\n]*)\}\n(.*?)^```$", re.DOTALL | re.MULTILINE)
BUDGET_MB = 2048

Edit = Callable[[Path], None]


@dataclass
class Waits:
    """Seconds for each edit, and how many answers were wrong."""

    ours: list[float] = field(default_factory=list)
    restart: list[float] = field(default_factory=list)
    knitr: list[float] = field(default_factory=list)
    ours_wrong: int = 0
    knitr_wrong: int = 0


def write_orders(folder: Path, seed: int) -> None:
    draw = random.Random(seed)
    rows = (
        f"r{draw.randrange(12)},{draw.randint(18, 80)},{draw.uniform(5, 90):.2f},"
        f"{draw.randint(1, 9)},{int(draw.random() < 0.2)}\n"
        for _ in range(200_000)
    )
    (folder / "orders.csv").write_text("region,age,price,quantity,returned\n" + "".join(rows))


def replace(old: str, new: str, document: Path) -> None:
    if (old, new) == NEW_DATA:
        return write_orders(document.parent, 2)
    text = document.read_text()
    assert old in text, old
    document.write_text(text.replace(old, new))
    return None


def edit_chunk(seed: int, document: Path) -> None:
    """Drops a row from the table that a random chunk makes, if it makes one, and prints a line."""
    text = document.read_text()
    run = [it for it in CHUNK.finditer(text) if not re.search(r"eval *= *F", it[1]) and it[2]]
    chunk = random.Random(seed).choice(run)
    code = f"print({seed})\n"
    for name in re.findall(r"^([\w.]+) *(?:<-|=) ", chunk[2], re.MULTILINE)[-1:]:
        table = f'get0("{name}")'
        code += f"if (is.data.frame({table}) && nrow({table}) > 3) {name} <- head({name}, -1)\n"
    document.write_text(text[: chunk.end(2)] + code + text[chunk.end(2) :])


def comparable(text: str) -> str:
    """Without addresses, temporary paths and the numbers that a reply gives its plots."""
    return re.sub(r"0x[0-9a-f]+|/tmp/\S+|(?<=\[plot )\d+", "", text).strip()


def run_all(server: Server, outputs: dict[str, str], **options: bool) -> float:
    """Returns the time, and notes the output of each step that ran."""
    began = time.perf_counter()
    reply = server.call("execute_all_cells", timeout=600, **options)
    elapsed = time.perf_counter() - began
    if whole := re.search(r" is in (/\S+?)\.?\]?$", reply, re.MULTILINE):
        reply = Path(whole[1]).read_text()
    outputs.update(split_reply(reply))
    return elapsed


def split_reply(reply: str) -> Iterator[tuple[str, str]]:
    steps = re.split(r"^\d+ chunks? (?:and .*)?ran\b", reply, flags=re.MULTILINE)[0]
    for heading, text in re.findall(
        r"^--- (cell \d+).*\n?((?:(?!--- ).*\n?)*)", steps, re.MULTILINE
    ):
        yield heading, comparable(text)


def knit(document: Path, uses_cache: bool) -> str:
    code = KNIT.format(cache=str(uses_cache).upper(), name=document.name)
    command = ["Rscript", "-e", code]
    # An error that only the cache causes is a wrong answer like any other.
    run = subprocess.run(command, cwd=document.parent, check=not uses_cache, capture_output=True)
    return "" if run.returncode else comparable(document.with_name("out.md").read_text())


def measure_edits(binary: Path, source: Path, edits: list[Edit]) -> Waits:
    text, waits = source.read_text(), Waits()
    # Unseeded random numbers would make every answer look wrong.
    text = CHUNK.sub(lambda it: f"{chunks('r', 'set.seed(1)')}\n{it[0]}", text, count=1)
    with (
        serving(binary, text, source.name) as ours,
        serving(binary, text, source.name) as fresh,
        tempfile.TemporaryDirectory() as folder,
    ):
        cached = Path(folder, source.name)
        cached.write_text(text)
        copies = [ours.document, fresh.document, cached]
        for copy in copies if source.parent == DOCUMENTS else []:
            write_orders(copy.parent, 1)
        has_knitr = source.suffix == ".Rmd"
        outputs: dict[str, str] = {}
        run_all(ours, outputs)
        run_all(fresh, {})
        if has_knitr:
            knit(cached, True)
        for edit in edits:
            for copy in copies:
                edit(copy)
            truth: dict[str, str] = {}
            waits.ours.append(run_all(ours, outputs, changed=True))
            waits.restart.append(run_all(fresh, truth, restart=True))
            assert any(truth.values()), "the reply's form has changed"
            waits.ours_wrong += any(outputs.get(step, "") != it for step, it in truth.items())
            if has_knitr:
                began = time.perf_counter()
                answer = knit(cached, True)
                waits.knitr.append(time.perf_counter() - began)
                waits.knitr_wrong += answer != knit(fresh.document, False)
    return waits


def median_ratio(mine: list[float], theirs: list[float]) -> float:
    return statistics.median(a / b for a, b in zip(mine, theirs, strict=True))


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_heading(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


def report_edits(binary: Path, is_quick: bool) -> bool:
    library = Path(shutil.which("R") or "").parent.parent / "lib/R/library"
    cases: dict[str, tuple[Path, list[Edit]]] = {}
    for name in VIGNETTES[:1] if is_quick else VIGNETTES:
        source = library / f"{name.replace('/', '/doc/')}.Rmd"
        cases[name] = source, [partial(edit_chunk, seed) for seed in range(8)]
    for name in ["returns.qmd"] if is_quick else EDITS:
        cases[name] = DOCUMENTS / name, [partial(replace, *edit) for edit in EDITS[name]]
    print_heading("Document", "Edits", "Median", "To `restart`", "To knitr", "Wrong", "knitr wrong")
    results = []
    for name, (source, edits) in cases.items():
        results.append(measure_edits(binary, source, edits[:3] if is_quick else edits))
        report_waits(name, results[-1:])
    return report_waits("All (targets 0.10, 0.50, 0)", results)


def report_waits(name: str, results: list[Waits]) -> bool:
    ours = [wait for it in results for wait in it.ours]
    to_restart = median_ratio(ours, [wait for it in results for wait in it.restart])
    knitr = [wait for it in results for wait in it.knitr]
    beside_knitr = [wait for it in results if it.knitr for wait in it.ours]
    to_knitr = median_ratio(beside_knitr, knitr) if knitr else 0
    wrong, knitr_wrong = sum(it.ours_wrong for it in results), sum(it.knitr_wrong for it in results)
    median = f"{statistics.median(ours) * 1000:.0f} ms"
    of_knitr = (f"{to_knitr:.2f}", knitr_wrong) if knitr else ("", "")
    print_row(name, len(ours), median, f"{to_restart:.2f}", of_knitr[0], wrong, of_knitr[1])
    return to_restart <= 0.1 and to_knitr <= 0.5 and not wrong


def run_untracked(binary: Path, document: Path) -> str:
    command = [str(binary), "run", str(document)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def both_ways(binary: Path, text: str, name: str, rounds: int) -> list[tuple[float, float]]:
    """With and without tracking: the least time of a first run, and the least number it printed."""
    samples: list[list[tuple[float, float]]] = [[], []]
    for _ in range(rounds):
        with serving(binary, text, name) as server:
            if "orders.csv" in text:
                write_orders(server.document.parent, 1)
            sides: list[Callable[[], str]] = [
                partial(server.call, "execute_all_cells", timeout=600),
                partial(run_untracked, binary, server.document),
            ]
            for side, found in zip(sides, samples, strict=True):
                began = time.perf_counter()
                printed = re.findall(r"measured ([\d.]+)", side())
                found.append((time.perf_counter() - began, float(printed[0]) if printed else 0))
                server.call("shutdown_kernel")
    return [(min(it[0] for it in side), min(it[1] for it in side)) for side in samples]


LOOPS = {
    "r": "v <- numeric(100); total <- 0\n"
    "cat('measured', system.time(for (i in 1:2e7) total <- total + v[1])[[3]])",
    "python": "import time\ntotal, began = 0, time.time()\nfor i in range(10_000_000): total += i\n"
    "print('measured', time.time() - began)",
}
CLOCKS = {
    "r": ("began <- proc.time()[[3]]", "cat('measured', proc.time()[[3]] - began)"),
    "python": ("import time; began = time.time()", "print('measured', time.time() - began)"),
}


def report_overhead(binary: Path, is_quick: bool) -> bool:
    rounds, met = 1 if is_quick else 5, []
    print_heading("Case", "Tracked", "Untracked", "Added", "Target")

    def report_share(name: str, mine: float, plain: float, target: float) -> None:
        print_row(
            name, f"{mine:.2f} s", f"{plain:.2f} s", f"{mine / plain - 1:.1%}", f"{target:.0%}"
        )
        met.append(mine / plain - 1 <= target)

    for name in ["sales.Rmd"] if is_quick else EDITS:
        (mine, _), (plain, _) = both_ways(binary, (DOCUMENTS / name).read_text(), name, rounds)
        report_share(f"First run of {name}", mine, plain, 0.1)
    for language, loop in LOOPS.items():
        (_, mine), (_, plain) = both_ways(binary, chunks(language, loop), "a.Rmd", rounds)
        report_share(f"Tight loop, {language}", mine, plain, 0.05)
    for language, (start, stop) in CLOCKS.items():
        text = chunks(language, start, *(f"x{number} = {number}" for number in range(99)), stop)
        mine, plain = (total * 10 for _, total in both_ways(binary, text, "a.Rmd", rounds))
        cells = (f"{it:.1f} ms" for it in (mine, plain, mine - plain, 10))
        print_row(f"Trivial chunk, {language}", *cells)
        met.append(mine - plain <= 10)
    return all(met)


# A table of ten columns with `rows` rows, a step that makes a new one, and the peak in megabytes.
CHAINS = {
    "r": (
        "d <- as.data.frame(lapply(setNames(1:10, letters[1:10]), function(i) runif({rows})))",
        "d[] <- lapply(d, function(column) column + {step})",
        (
            "peak <- grep('VmHWM', readLines('/proc/self/status'), value = TRUE)\n"
            "cat('measured', as.numeric(gsub('[^0-9]', '', peak)) / 1024)"
        ),
    ),
    "python": (
        "import numpy as np, pandas as pd\nd = pd.DataFrame(np.ones(({rows}, 10)), copy=False)",
        "d = d + {step}",
        (
            "import resource\n"
            "print('measured', resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)"
        ),
    ),
}


def report_memory(binary: Path, is_quick: bool) -> bool:
    megabytes, met = 100 if is_quick else 1024, []
    print_heading(f"Ten steps over {megabytes} MB", "Peak", "Untracked", "Added", "Budget", "Time")
    for language, (load, step, peak) in CHAINS.items():
        steps = (step.format(step=number) for number in range(1, 11))
        text = chunks(language, load.format(rows=megabytes * 2**20 // 80), *steps, peak)
        (elapsed, mine), (plain_elapsed, plain) = both_ways(binary, text, "a.Rmd", 1)
        sizes = (f"{it:.0f} MB" for it in (mine, plain, mine - plain, BUDGET_MB))
        print_row(language, *sizes, f"{elapsed:.1f} s against {plain_elapsed:.1f} s")
        met.append(mine - plain <= BUDGET_MB * 1.05)
    return all(met)


def main() -> int:
    parts = {"edits": report_edits, "overhead": report_overhead, "memory": report_memory}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer and smaller cases")
    parser.add_argument("--only", choices=parts)
    arguments = parse_arguments(parser)
    chosen = [parts[arguments.only]] if arguments.only else parts.values()
    met = [report(arguments.binary.resolve(), arguments.quick) for report in chosen]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())

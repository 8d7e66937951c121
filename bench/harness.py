"""What the benchmarks share: arguments, finding matrices, running Berth, timing, and tables."""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from sets import wide_names

BUILD = Path(__file__).resolve().parent.parent / "build"

# A run's JSON. One that failed has only "failure", the cause.
Report = dict[str, Any]
Clock = Callable[[], float]


def make_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="MATRIX", help="default: the whole set")
    parser.add_argument("--wide", action="store_true", help="take the wide set instead")
    parser.add_argument("--scale", type=float, default=1, help="of the wide set's unknowns")
    parser.add_argument("--skip", action="append", default=[], metavar="MATRIX")
    parser.add_argument("--berth", type=Path, default=BUILD / "berth", help="the command")
    parser.add_argument(
        "--real",
        type=Path,
        default=Path(os.environ.get("BERTH_CORPUS", "."), "data", "matrices"),
        help="the folder of the real NAME.mtx.gz (default: $BERTH_CORPUS/data/matrices)",
    )
    parser.add_argument(
        "--generated",
        type=Path,
        default=BUILD / "matrices",
        help="where generated matrices are kept (default: build/matrices)",
    )
    parser.add_argument("--timeout", type=float, default=300, help="seconds for one run")
    return parser


def chosen_names(args: argparse.Namespace, whole_set: Iterable[str]) -> list[str]:
    """Also generates those of them that are missing."""
    from generate import generate  # it needs NumPy, which `make test` does without

    names = args.names or (wide_names(args.scale) if args.wide else whole_set)
    names = [name for name in names if not {name, name.rpartition("-x")[0]} & set(args.skip)]
    generate(names, args.generated)
    return names


def matrix_path(args: argparse.Namespace, name: str) -> Path:
    generated = Path(args.generated, f"{name}.mtx")
    return generated if generated.exists() else Path(args.real, f"{name}.mtx.gz")


def run_berth(berth: Path, arguments: Sequence[object], timeout: float) -> Report:
    launcher = ["wine"] if berth.suffix == ".exe" else []
    command = [*launcher, str(berth.resolve()), *map(str, arguments), "--json"]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=timeout, check=False)
        if done.returncode:
            return {"failure": f"exit {done.returncode}: {done.stderr.strip()[-300:]}"}
        sys.stderr.write(done.stderr)
        return dict(json.loads(done.stdout))
    except subprocess.TimeoutExpired:
        return {"failure": f"over {timeout:.3g} s"}
    except (OSError, ValueError) as error:
        return {"failure": str(error)}


def times_ms(
    work: Callable[[], object],
    runs: float,
    seconds: float = math.inf,
    clock: Clock = time.perf_counter,
) -> list[float]:
    """Of so many runs, or of fewer if they use up the seconds. A solver that the work returns is
    closed outside the time."""
    times: list[float] = []
    spent = 0.0
    while len(times) < runs and spent < seconds:
        start = clock()
        made = work()
        times.append(1e3 * (clock() - start))
        spent += times[-1] / 1e3
        if close := getattr(made, "close", None):
            close()
    return times


def cold_job(ms: dict[str, float]) -> float:
    """Analysis, the first factorisation and one solve, which for Berth is refined and judged."""
    return ms["analyse"] + ms["factor"] + (ms.get("solve_refined") or ms["solve"])


def ratio(top: float | None, bottom: float | None) -> float | None:
    return top / bottom if top and bottom else None


def mean(ratios: Iterable[float | None]) -> float | None:
    """The geometric mean of those that are known."""
    known = [value for value in ratios if value]
    return statistics.geometric_mean(known) if known else None


def cell(value: object) -> str:
    if isinstance(value, float):
        digits = ".0f" if 100 <= value < 1e6 else ".3g" if value >= 1e-4 else ".0e"
        return format(value, digits)
    return "-" if value is None else str(value)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown."""
    print(f"\n{title}\n")
    print("|", " | ".join(header), "|")
    print("|---|" + "--:|" * (len(header) - 1))
    for row in rows:
        print("|", " | ".join(map(cell, row)), "|", flush=True)

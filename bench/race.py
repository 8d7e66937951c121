#!/usr/bin/env python3
"""Races Berth against NVIDIA cuDSS over the GPU set, or the wide set.

A ratio above 1 means that Berth is faster. The cold job is analysis, the first factorisation and a
solve. Only Berth's is refined and judged. It exits 1 if a goal is missed.

cuDSS is loaded from each --cudss folder, and its times can be kept with --save. With --recorded,
such a file stands in for the library, and the tables say so.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import (
    Report,
    chosen_names,
    cold_job,
    make_parser,
    matrix_path,
    mean,
    print_table,
    ratio,
    run_berth,
)
from sets import GPU_SET

PHASES = ("analyse", "factor", "refactor", "solve", "cold")
GOALS = {"factor": 3, "refactor": 6, "solve": 5, "cold": 5}
LOWEST_COLD_GOAL = 1.5
BATCH_MATRIX, BATCH_SIZE = "qp-qforplan", 1000
BATCH = f"{BATCH_MATRIX} x {BATCH_SIZE}"
LIMITED_MATRIX = "lap3d-100"
LIMITED = f"{LIMITED_MATRIX} in a quarter"
MANY = 16

# An H100's measured limits, which set the floors.
BYTES_PER_MS, FLOPS_PER_MS, LAUNCH_MS = 3.0e9, 60e9, 0.009

# Each reuses the first run's ordering.
EXTRAS = {
    "rhs": ["--rhs", str(MANY)],
    "opencl": ["--device", "opencl"],
    "single": ["--precision", "single"],
}

# By solver, and then by matrix.
Results = dict[str, dict[str, Report]]


def field(report: Report | None, *keys: str) -> float | None:
    for key in keys:
        report = report.get(key) if report else None
    return float(report) if isinstance(report, int | float) else None


class Race:
    def __init__(self, args: argparse.Namespace, names: list[str]) -> None:
        self.args = args
        self.names = names
        self.rows = names + [BATCH] * args.batch + [LIMITED] * args.limited
        self.results: Results = {}

    def record(self, solver: str, name: str, report: Report) -> None:
        """At once, so that a race which is cut short leaves what it has."""
        self.results.setdefault(solver, {})[name] = report
        times = " ".join(f"{phase} {self.ms(name, phase, solver) or 0:.4g}" for phase in PHASES)
        print(f"{solver}, {name}: {report.get('failure', times)}", file=sys.stderr, flush=True)
        if self.args.save:
            self.args.save.write_text(json.dumps(self.results, indent=1))

    def bench(self, solver: str, row: str, name: str, *flags: object) -> None:
        command = ["bench", matrix_path(self.args, name), "--csr", "--device", self.args.device]
        self.record(solver, row, run_berth(self.args.berth, [*command, *flags], self.args.timeout))

    def run_berth(self) -> None:
        for name in self.names:
            with tempfile.TemporaryDirectory() as folder:
                ordering = Path(folder, "ordering")
                repeats = ["--repeats", self.args.repeats]
                self.bench("Berth", name, name, "--save-ordering", ordering, *repeats)
                for extra in self.args.extra if ordering.exists() else []:
                    self.bench(f"Berth {extra}", name, name, "--ordering", ordering, *EXTRAS[extra])
        if self.args.batch:
            self.bench("Berth", BATCH, BATCH_MATRIX, "--batch", BATCH_SIZE)
        if self.args.limited:
            self.bench("Berth", LIMITED, LIMITED_MATRIX, "--memory-limit", self.quarter())

    def quarter(self) -> int:
        """Of the bytes in Berth's factor, before padding."""
        return int(8 * (self.value("Berth", LIMITED_MATRIX, "factor_nnz") or 0) / 4)

    def run_cudss(self, folder: Path) -> None:
        """One process takes every matrix, and after a failure another takes the rest."""
        jobs = {name: str(matrix_path(self.args, name)) for name in self.names}
        if self.args.batch:
            jobs[BATCH] = f"{BATCH_SIZE}*{matrix_path(self.args, BATCH_MATRIX)}"
        if self.args.limited:
            jobs[LIMITED] = f"{matrix_path(self.args, LIMITED_MATRIX)}@{self.quarter()}"
        while jobs:
            script = Path(__file__).with_name("cudss.py")
            limit = ["timeout", str(self.args.timeout * len(jobs))]
            command = [*limit, sys.executable, str(script), str(folder), *jobs.values()]
            solver = None
            with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as worker:
                for line in worker.stdout or []:
                    report = json.loads(line) if line.startswith('{"solver"') else {}
                    solver = report.get("solver", solver)
                    if "ms" in report:
                        self.record(str(solver), name := next(iter(jobs)), report)
                        del jobs[name]
            if not solver:
                self.record(str(folder), next(iter(jobs)), {"failure": "cuDSS did not start"})
                return
            if jobs:
                self.record(solver, name := next(iter(jobs)), {"failure": "cuDSS failed"})
                del jobs[name]

    def load(self, path: Path) -> None:
        for solver, reports in json.loads(path.read_text()).items():
            if solver.startswith("cuDSS"):
                self.results.setdefault(f"{solver} (recorded)", {}).update(reports)

    def value(self, solver: str, name: str, *keys: str) -> float | None:
        return field(self.results.get(solver, {}).get(name), *keys)

    def ms(self, name: str, phase: str, solver: str = "Berth") -> float | None:
        if phase == "cold" and self.ms(name, "factor", solver):
            return cold_job(self.results[solver][name]["ms"])
        return self.value(solver, name, "ms", phase)

    def mib(self, name: str, figure: str, solver: str = "Berth") -> float | None:
        return ratio(self.value(solver, name, "device_memory", figure), 2**20)

    def gain(self, name: str, phase: str, peer: str) -> float | None:
        return ratio(self.ms(name, phase, peer), self.ms(name, phase))

    def against(self, peer: str) -> Iterator[list[object]]:
        for name in self.rows:
            row: list[object] = [name]
            for phase in PHASES:
                row += [
                    self.ms(name, phase),
                    self.ms(name, phase, peer),
                    self.gain(name, phase, peer),
                ]
            yield row + [self.value(solver, name, "backward_error") for solver in ("Berth", peer)]
        row = [f"mean of {sum(bool(self.gain(name, 'solve', peer)) for name in self.names)}"]
        for phase in PHASES:
            row += [None, None, mean(self.gain(name, phase, peer) for name in self.names)]
        yield [*row, None, None]

    def limits(self, name: str, peer: str) -> list[object]:
        entries, flops = GPU_SET.get(name, (0.0, 0.0))
        refactor_floor = max(flops / FLOPS_PER_MS, 8 * entries / BYTES_PER_MS, LAUNCH_MS)
        solve_floor = max(16 * entries / BYTES_PER_MS, LAUNCH_MS)
        factor_entries = self.value("Berth", name, "factor_nnz")
        peak = self.mib(name, "peak_bytes")
        return [
            name,
            ratio(factor_entries, entries),
            ratio(flops / 1e9, self.ms(name, "refactor")),
            ratio(self.ms(name, "refactor"), refactor_floor if entries else None),
            ratio(self.ms(name, "solve"), solve_floor if entries else None),
            peak,
            ratio(peak, self.mib(name, "predicted_bytes")),
            ratio(peak, ratio(factor_entries, 2**20 / 8 / (BATCH_SIZE if name == BATCH else 1))),
            self.mib(name, "driver_bytes"),
            self.mib(name, "driver_bytes", peer),
        ]

    def variants(self, name: str) -> list[object]:
        report = self.results.get("Berth", {}).get(name, {})
        return [
            name,
            *(
                self.ms(name, phase)
                for phase in ("refactor_diagonal", "solve_host", "solve_refined")
            ),
            ratio(self.ms(name, "solve_rhs", "Berth rhs"), self.ms(name, "solve")),
            *(self.ms(name, phase, "Berth opencl") for phase in ("refactor", "solve")),
            *(self.ms(name, phase, "Berth single") for phase in ("refactor", "solve_refined")),
            {True: f"{report.get('repeats')} same", False: "DIFFER"}.get(
                report.get("same_bits", "")
            ),
        ]

    def slowdown(self, solver: str, phase: str, base: str) -> float | None:
        """Over the set, against that phase of the default run."""
        return mean(ratio(self.ms(name, phase, solver), self.ms(name, base)) for name in self.names)

    def print_tables(self) -> None:
        peers = [solver for solver in self.results if solver.startswith("cuDSS")]
        header = [title for phase in PHASES for title in (phase, "cuDSS", "ratio")]
        for peer in peers or ["no peer"]:
            columns = ["matrix", *header, "error", "cuDSS"]
            print_table(f"Berth and {peer}, in ms", columns, self.against(peer))

        header = ["matrix", "nnz(L) / METIS", "TFLOP/s", "refactor / floor", "solve / floor"]
        header += ["peak MiB", "/ predicted", "/ factor", "driver MiB", "cuDSS MiB"]
        first = peers[0] if peers else ""
        print_table("Floors and memory", header, (self.limits(name, first) for name in self.rows))

        header = ["matrix", "new diagonal", "host solve", "refined solve", f"{MANY} rhs / one"]
        header += ["OpenCL refactor", "OpenCL solve", "single refactor", "single refined", "bits"]
        print_table("Berth's other paths, in ms", header, map(self.variants, self.rows))

        slowdowns = {
            f"{MANY} rhs / one": self.slowdown("Berth rhs", "solve_rhs", "solve"),
            "OpenCL refactor / CUDA": self.slowdown("Berth opencl", "refactor", "refactor"),
            "OpenCL solve / CUDA": self.slowdown("Berth opencl", "solve", "solve"),
        }
        print_table("Over the set", ["times", "mean"], slowdowns.items())

    def missed_goals(self) -> list[str]:
        missed = []
        for peer in (solver for solver in self.results if solver.startswith("cuDSS 1.")):
            for phase, goal in GOALS.items():
                if (gain := mean(self.gain(name, phase, peer) for name in self.names) or 0) < goal:
                    missed.append(f"MISSED {phase}: {gain:.3g} times {peer}, for {goal}")
            for name in self.names:
                if (gain := self.gain(name, "cold", peer) or 0) and gain < LOWEST_COLD_GOAL:
                    missed.append(f"MISSED {name}: {gain:.3g} times {peer}, for {LOWEST_COLD_GOAL}")
        return missed

    def failures(self) -> list[str]:
        return [
            f"FAILED {solver}, {name}: {report['failure']}"
            for solver, reports in self.results.items()
            for name, report in reports.items()
            if "failure" in report
        ]


def main() -> int:
    parser = make_parser(__doc__)
    parser.add_argument("--cudss", type=Path, action="append", default=[], metavar="LIBDIR")
    parser.add_argument("--recorded", type=Path, action="append", default=[], metavar="FILE")
    parser.add_argument("--save", type=Path, metavar="FILE", help="write every report as JSON")
    parser.add_argument("--device", default="cuda", help="Berth's; 'none' leaves Berth out")
    parser.add_argument("--extra", action="append", default=[], choices=EXTRAS)
    parser.add_argument("--batch", action="store_true", help=f"also race {BATCH}")
    parser.add_argument("--limited", action="store_true", help=f"also race {LIMITED} of its factor")
    parser.add_argument("--repeats", type=int, default=2, help="whose bits are compared")
    args = parser.parse_args()

    race = Race(args, chosen_names(args, GPU_SET))
    if args.device != "none":
        race.run_berth()
    for folder in args.cudss:
        race.run_cudss(folder)
    for path in args.recorded:
        race.load(path)
    race.print_tables()
    print("", *race.failures(), *race.missed_goals(), sep="\n")
    return 1 if race.failures() or race.missed_goals() else 0


if __name__ == "__main__":
    sys.exit(main())

#!/usr/bin/env python3
"""Times a small solve from Python beside the same solve from C. It needs the package installed."""

import statistics
import sys
from functools import partial

import berth
import numpy as np
import scipy.io
from harness import chosen_names, make_parser, matrix_path, run_berth, times_ms

LIMIT_US = 20


def main() -> int:
    args = make_parser(__doc__).parse_args()
    path = matrix_path(args, chosen_names(args, ["qp-qafiro"])[0])
    report = run_berth(args.berth, ["bench", path, "--device", "cpu", "--threads", 1], args.timeout)
    if "failure" in report:
        sys.exit(report["failure"])
    solver = berth.Solver(scipy.io.mmread(path), device="cpu", threads=1, refinement_steps=0)
    b = np.ones(solver.shape[0])
    times = times_ms(partial(solver.solve, b), 10000)
    from_c, from_python = 1e3 * report["ms"]["solve"], 1e3 * statistics.median(times)
    print(f"Median solve: {from_c:.1f} µs from C, {from_python:.1f} µs from Python")
    return 0 if from_python - from_c < LIMIT_US else 1


if __name__ == "__main__":
    sys.exit(main())

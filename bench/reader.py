#!/usr/bin/env python3
"""Times Berth's Matrix Market reader beside scipy.io.mmread, and on ten times the entries.

Berth is given a right-hand side that does not exist, so it stops once it has read the matrix. Its
time is that of the whole process. Memory comes from GNU time.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import scipy.io
from harness import chosen_names, make_parser, matrix_path, print_table, times_ms

RUNS = 5
GROWTH_LIMIT = 12
SIDES = 316, 1000


def berth_reading(berth: Path, matrix: Path) -> tuple[float, float]:
    """Milliseconds, and peak MiB."""
    command = ["time", "--format=%M", str(berth), "solve", str(matrix), "absent"]
    start = time.perf_counter()
    message = subprocess.run(command, capture_output=True, text=True, check=False).stderr
    ms = 1e3 * (time.perf_counter() - start)
    if "absent" not in message:
        sys.exit(message)
    return ms, int(message.split()[-1]) / 1024


def scipy_reading(matrix: Path) -> float:
    return times_ms(lambda: scipy.io.mmread(matrix), 1)[0]


def race(berth: Path, matrix: Path) -> tuple[float, float, float]:
    runs = [(*berth_reading(berth, matrix), scipy_reading(matrix)) for _ in range(RUNS)]
    ms, mib, theirs = map(min, zip(*runs, strict=True))
    return ms, mib, theirs


def main() -> int:
    args = make_parser(__doc__).parse_args()
    names = chosen_names(args, ["control2d-600"])
    results = {name: race(args.berth, matrix_path(args, name)) for name in names}
    with tempfile.NamedTemporaryFile(suffix=".mtx") as file:
        for side in SIDES:
            with open(file.name, "w") as output:
                subprocess.run(
                    [args.berth.with_name("make-kkt"), str(side)], stdout=output, check=True
                )
            results[f"make-kkt {side}"] = race(args.berth, Path(file.name))

    rows = [[name, *figures, figures[2] / figures[0]] for name, figures in results.items()]
    print_table("Best of five", ["file", "ms", "MiB", "SciPy ms", "speed-up"], rows)
    small, large = (results[f"make-kkt {side}"] for side in SIDES)
    growth = large[0] / small[0], large[1] / small[1]
    print(
        f"\nTen times the entries: {growth[0]:.1f} times the time, {growth[1]:.1f} times the memory"
    )
    is_faster = all(results[name][0] <= results[name][2] for name in names)
    return 0 if is_faster and max(growth) <= GROWTH_LIMIT else 1


if __name__ == "__main__":
    sys.exit(main())

#!/usr/bin/env python3
"""Checks `berth solve` on the matrices of known inertia; exits 1 if any fails.

Each is solved twice for a random b, with one thread and then with two or more. The backward error
is recomputed here from the written x and must be at most 1e-14, the inertia must be the known one,
and both runs must write the same bits. With --limit, part of the factor must stay on the host.
The wide set's unsymmetric matrices are checked for all but the inertia.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse as sp
from generate import Sparse
from harness import chosen_names, make_parser, matrix_path, print_table, run_berth
from sets import GENERATED_INERTIA, INERTIA, wide_form

LIMIT = 1e-14
KNOWN = INERTIA | GENERATED_INERTIA

Row = list[object]


def unknowns(name: str) -> int:
    return form[1] if (form := wide_form(name)) else sum(KNOWN[name])


def known_inertia(name: str, path: Path, a: Sparse) -> list[int] | None:
    if name in KNOWN:
        return [*KNOWN[name], 0]
    positive = int((a.diagonal() > 0).sum())
    return None if scipy.io.mminfo(path)[-1] == "general" else [positive, a.shape[0] - positive, 0]


def check(args: argparse.Namespace, name: str, folder: Path) -> Iterator[Row]:
    path = matrix_path(args, name)
    a = sp.csr_array(scipy.io.mmread(path))
    norm = abs(a).sum(axis=1).max()
    b = np.random.default_rng(1).standard_normal((a.shape[0], 1))
    scipy.io.mmwrite(folder / "b.mtx", b, precision=17)

    for device in args.device or ["cpu"]:
        outputs = []
        for threads in (1, max(2, len(os.sched_getaffinity(0)) // args.jobs)):
            command = ["solve", path, folder / "b.mtx", "-o", folder / "x.mtx"]
            command += ["--device", device, "--threads", threads, "--precision", args.precision]
            command += ["--memory-limit", f"{args.limit}M"] if args.limit else []
            report = run_berth(args.berth, command, args.timeout)
            if "failure" in report:
                yield [name, device, None, None, f"FAILED: {report['failure']}"]
                break
            outputs.append((folder / "x.mtx").read_bytes())
        else:
            x = scipy.io.mmread(folder / "x.mtx")
            error = float(abs(b - a @ x).max() / (norm * abs(x).max() + abs(b).max()))
            faults = {
                "backward error": not error <= LIMIT,
                f"inertia {report['inertia']}": report["inertia"] != known_inertia(name, path, a),
                "bits differ": outputs[0] != outputs[1],
                "nothing streamed": args.limit and not report["streamed_bytes"],
                "over the limit": args.limit and report["device_bytes"] > args.limit * 2**20,
            }
            found = ", ".join(fault for fault, is_there in faults.items() if is_there)
            verdict = f"FAILED: {found}" if found else "ok"
            yield [name, report["device"], error, report["refinement_steps"], verdict]


def check_alone(args: argparse.Namespace, name: str) -> list[Row]:
    try:
        with tempfile.TemporaryDirectory() as folder:
            return list(check(args, name, Path(folder)))
    except (OSError, ValueError) as error:
        return [[name, None, None, None, f"FAILED: {error}"]]


def main() -> int:
    parser = make_parser(__doc__)
    parser.add_argument("--device", action="append", help="may be repeated (default: cpu)")
    parser.add_argument("--precision", default="double")
    parser.add_argument("--limit", type=int, metavar="MIB", help="of the GPU's memory")
    parser.add_argument("--below", type=int, default=2**31, help="only matrices with a smaller n")
    parser.add_argument("--jobs", type=int, default=1, help="matrices to check at once")
    args = parser.parse_args()
    if unknown := {name for name in args.names if name not in KNOWN and not wide_form(name)}:
        parser.error(f"the inertia of {', '.join(sorted(unknown))} is not known")
    names = [name for name in chosen_names(args, INERTIA) if unknowns(name) < args.below]

    rows: list[Row] = []

    def as_they_come() -> Iterator[Row]:
        with ThreadPoolExecutor(args.jobs) as pool:
            for found in pool.map(lambda name: check_alone(args, name), names):
                rows.extend(found)
                yield from found

    header = ["matrix", "device", "backward error", "steps", "verdict"]
    print_table("Accuracy", header, as_they_come())
    passed = sum(row[-1] == "ok" for row in rows)
    print(f"\n{passed} of {len(rows)} passed")
    return 0 if rows and passed == len(rows) else 1


if __name__ == "__main__":
    sys.exit(main())

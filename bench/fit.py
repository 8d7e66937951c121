#!/usr/bin/env python3
"""Compare `berth fit` with llama.cpp build 9222. Exits 1 if a goal is missed.

    truth    the footprint against the corpus's recorded runs
    varied   the footprint under random settings, on the corpus's shapes and those of fit_shapes.py
             (without --llama, against the runs that --record saved in fit-varied.tsv)
    unseen   the footprint on the shapes of fit_unseen.py, under the corpus's settings
    extras   projectors and a draft model, against what llama-server reserves for them
    plans    the corpus's 180 cases: both tools' arguments, as llama.cpp projects them
             (without --llama, as Berth does)
    speed    time and memory of a partial fit with a full-size vocabulary

BERTH_CORPUS names the folder whose data/gguf has the generator, the pretend GPUs and the runs.
"""

import argparse
import csv
import functools
import itertools
import os
import random
import resource
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from fit_peer import Berth, Llama, Usage, usage_of
from harness import BUILD, print_table

CORPUS = Path(os.environ.get("BERTH_CORPUS", "."), "data", "gguf").resolve()
if not CORPUS.is_dir():
    print("skipped: it reads data/gguf, and BERTH_CORPUS does not name a folder that has it")
    sys.exit(77)
sys.path.append(str(CORPUS))
sys.dont_write_bytecode = True

import fit_companions  # noqa: E402
import fit_shapes  # noqa: E402
import fit_unseen  # noqa: E402
import make_gguf  # noqa: E402
import record_truth  # noqa: E402

GPU_MIB = 24576
MARGIN_MIB = 1024
TOLERANCE_MIB = 128
SMALL_HOST_MIB = 24102
SEEN = make_gguf.MODELS | fit_shapes.SHAPES
VARIED = Path(__file__).with_name("fit-varied.tsv")


@dataclass(frozen=True)
class Bench:
    berth: Berth
    llama: Llama
    has_llama: bool
    scratch: Path
    names: Sequence[str]
    verbose: bool
    records: bool

    def model(self, name: str, tokenizer: bool = False) -> Path:
        path = self.scratch / f"{name}{'-full' * tokenizer}.gguf"
        if not path.exists():
            make_gguf.write_gguf(name, shape(name), path, tokenizer)
        return path

    def table(self, file: Path) -> list[dict[str, str]]:
        with file.open() as lines:
            rows = csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
            return [row for row in rows if not self.names or row["model"] in self.names]


class Run(NamedTuple):
    model: str
    words: list[str]
    expected: list[Usage]


@functools.cache
def shape(name: str) -> Any:
    return (SEEN | fit_unseen.SHAPES)[name]()


def judge_footprints(bench: Bench, title: str, runs: Iterable[Run]) -> bool:
    stored: dict[str, list[int]] = {}
    totals: dict[str, list[int]] = {}
    hosts: dict[str, list[int]] = {}
    for run in runs:
        found = bench.berth.project(
            bench.model(run.model), [GPU_MIB] * (len(run.expected) - 1), run.words
        )
        errors = [sum(ours) - sum(theirs) for ours, theirs in zip(found, run.expected, strict=True)]
        pairs = zip(found, run.expected, strict=True)
        apart = [abs(ours[i] - theirs[i]) for ours, theirs in pairs for i in (0, 1)]
        if bench.verbose and (max(apart) > 1 or max(map(abs, errors)) > 16):
            print(run.model, *run.words, errors, [tuple(each) for each in run.expected], max(apart))
        for group in (run.model, "~all"):
            stored.setdefault(group, []).extend(apart)
            totals.setdefault(group, []).extend(errors[:-1])
            hosts.setdefault(group, []).append(errors[-1])

    def summary(group: str) -> tuple[str, int, int, int, float, int, int, int, int]:
        errors, host = totals[group], hosts[group]
        median = statistics.median_high(map(abs, errors))
        near = 100 * sum(abs(error) <= 100 for error in errors) / len(errors)
        spread = min(errors), max(errors), min(host), max(host)
        return group.lstrip("~"), len(errors), max(stored[group]), median, near, *spread

    header = "model|GPU rows|model, context: worst|GPU total: median|% within 100|lowest|highest"
    columns = [*header.split("|"), "host: lowest", "highest"]
    print_table(f"{title} (errors in MiB)", columns, map(summary, sorted(totals)))
    _, _, worst_stored, median, near, lowest, *_ = summary("~all")
    return worst_stored <= 1 and median <= 16 and near >= 95 and lowest >= -TOLERANCE_MIB


def recorded_runs(bench: Bench) -> Iterator[Run]:
    spelling = "{extra} -c {ctx} -ctk {ctk} -ctv {ctv} -fa {fa} -b 2048 -ub {ub}"
    runs = itertools.groupby(
        bench.table(CORPUS / "truth.tsv"),
        lambda row: (row["model"], row["layout"], spelling.format(**row)),
    )
    for (model, _, words), rows in runs:
        usage = [Usage(*(int(row[f"{part}_mib"]) for part in Usage._fields)) for row in rows]
        yield Run(model, words.split(), usage)


def live_runs(bench: Bench, names: Iterable[str]) -> Iterator[Run]:
    """The layouts and settings of the recorded runs."""
    grid = record_truth.CONTEXTS, record_truth.CACHES, record_truth.UBATCHES
    for name in names:
        for _, gpus, extra, whole_grid in record_truth.layouts(shape(name)):
            axes = grid if whole_grid else (grid[0], grid[1][:1], grid[2][:1])
            for context, (keys, values, flash), ubatch in itertools.product(*axes):
                line = f"{extra} -c {context} -ctk {keys} -ctv {values} -fa {flash} -ub {ubatch}"
                usage = bench.llama.project(bench.model(name), [GPU_MIB] * gpus, line.split())
                yield Run(name, line.split(), usage)


def truth(bench: Bench) -> bool:
    return judge_footprints(bench, "Recorded runs", recorded_runs(bench))


def random_settings(dice: random.Random, model: Any) -> tuple[int, str]:
    """A number of GPUs, and arguments such as users give."""
    gpus = dice.choice((1, 1, 1, 2, 2, 3))
    words = [
        f"-c {dice.choice((2048, 10000, 16384, 65536, 131072))}",
        f"-ngl {dice.choice((999, 999, dice.randrange(model.layers + 1)))}",
        "-ts " + ",".join(str(dice.randint(1, 5)) for _ in range(gpus)),
        f"-ub {dice.choice((128, 512, 512, 1024, 2048))}",
        "-fa "
        + dice.choice(("on", "on", "off", "on -ctk q8_0 -ctv q8_0", "on -ctk q4_0 -ctv q4_0")),
        dice.choice(("", "", "", "", "-np 2", "-np 8", "-nkvo", "--swa-full")),
    ]
    if "expert_count" in model.keys:
        words += [dice.choice(("", f"-ncmoe {dice.randrange(model.layers)}", "-ot down_exps=CPU"))]
    return gpus, " ".join(words)


def varied_runs(bench: Bench) -> Iterator[Run]:
    for name in bench.names or SEEN:
        dice = random.Random(name)
        for _ in range(16):
            gpus, line = random_settings(dice, shape(name))
            try:
                usage = bench.llama.project(bench.model(name), [GPU_MIB] * gpus, line.split())
            except subprocess.CalledProcessError:
                print(f"llama.cpp fails on {name} with {line}")
                continue
            yield Run(name, line.split(), usage)


def saved_runs(bench: Bench) -> Iterator[Run]:
    for row in bench.table(VARIED):
        usage = [Usage(*map(int, each.split("+"))) for each in row["mib"].split()]
        yield Run(row["model"], row["arguments"].split(), usage)


def varied(bench: Bench) -> bool:
    runs = list(varied_runs(bench) if bench.has_llama else saved_runs(bench))
    if bench.records:
        with VARIED.open("w") as file:
            print("model", "arguments", "mib", sep="\t", file=file)
            for run in runs:
                usage = " ".join("+".join(map(str, each)) for each in run.expected)
                print(run.model, " ".join(run.words), usage, sep="\t", file=file)
    return judge_footprints(bench, "Random settings", runs)


def unseen(bench: Bench) -> bool:
    runs = live_runs(bench, bench.names or fit_unseen.SHAPES)
    return judge_footprints(bench, "Unseen shapes", runs)


def extras(bench: Bench) -> bool:
    model, draft = bench.scratch / "text.gguf", bench.scratch / "draft.gguf"
    fit_companions.write_text_model(4, fit_companions.TEXT_WIDTH, model)
    fit_companions.write_text_model(2, 1024, draft)
    cases = [("draft", draft, line) for line in ("", "-np 4", "-ub 2048 -ctk q8_0", "-ngld 1")]
    for kind in fit_companions.ENCODERS:
        fit_companions.write_projector(kind, bench.scratch / kind)
        cases.append(("mmproj", bench.scratch / kind, ""))
    rows = []
    for role, path, line in cases:
        plan = bench.berth.plan(model, [GPU_MIB], [f"--{role}", str(path), *line.split()])
        ours = sum(usage_of(plan["devices"][0]))
        flag = "--model-draft" if role == "draft" else "--mmproj"
        theirs = round(bench.llama.load(model, [flag, str(path), *plan["args"]]))
        rows.append((f"--{role} {path.name} {line}", ours, theirs, ours - theirs))
    print_table("Extras (MiB on the GPU)", ["", "Berth", "llama-server", "error"], rows)
    return all(abs(row[-1]) <= 100 for row in rows)


class Outcome(NamedTuple):
    """What llama.cpp projects for a list of arguments."""

    least_left: int
    context: int
    weights: int
    host: int


def outcome(bench: Bench, name: str, gpus: list[int], words: list[str]) -> Outcome:
    model = bench.model(name)
    *usage, host = (bench.llama if bench.has_llama else bench.berth).project(model, gpus, words)
    left = min(free - sum(each) for free, each in zip(gpus, usage, strict=True))
    context = int(words[words.index("-c") + 1]) or shape(name).context
    return Outcome(left, context, sum(each.model for each in usage), sum(host))


def plans(bench: Bench) -> bool:
    lefts, contexts, weights, hosts = [], [], [], []
    refused = 0
    for row in bench.table(CORPUS / "plans.tsv"):
        name, given = row["model"], row["given"].split() if row["given"] != "-" else []
        gpus = [int(mib) for mib in row["free_mib"].split(",")]
        plan = bench.berth.plan(bench.model(name), gpus, given)
        ours = outcome(bench, name, gpus, plan["args"])
        theirs = outcome(bench, name, gpus, shlex.split(row["plan"]))
        lefts.append(ours.least_left if plan["fits"] else -1)
        if theirs.least_left >= MARGIN_MIB:
            contexts.append(ours.context / theirs.context)
            weights.append(ours.weights / theirs.weights if theirs.weights else 1)
        if bench.verbose:
            print(name, gpus, *given, "|", *plan["args"], ours, theirs, sep=" ")
        tight = bench.berth.plan(bench.model(name), gpus, given, SMALL_HOST_MIB)
        if not tight["fits"]:
            refused += 1
        elif tight["args"] == plan["args"]:
            hosts.append(ours.host)
        else:
            hosts.append(outcome(bench, name, gpus, tight["args"]).host)
    rows = [
        ("cases", len(lefts), None),
        ("least left on a GPU, MiB", min(lefts), MARGIN_MIB - TOLERANCE_MIB),
        ("cases where llama.cpp kept its margin", len(contexts), None),
        ("context / llama.cpp's, least", float(min(contexts)), 0.95),
        ("weights on GPUs / llama.cpp's, least", float(min(weights)), 0.95),
        (f"refused with {SMALL_HOST_MIB} MiB of host memory", refused, None),
        ("most host memory in the others, MiB", max(hosts), SMALL_HOST_MIB),
    ]
    judge = "llama.cpp" if bench.has_llama else "Berth"
    print_table(f"Plans, as {judge} projects them", ["", "found", "goal"], rows)
    kept_margin = min(lefts) >= MARGIN_MIB - TOLERANCE_MIB
    return kept_margin and min(contexts + weights) >= 0.95 and max(hosts) <= SMALL_HOST_MIB


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cost(command: list[str], environment: dict[str, str], repeats: int) -> tuple[float, float]:
    """The median milliseconds of CPU time, and the peak resident MiB as GNU time measures it."""
    times = []
    for _ in range(repeats):
        start = children_seconds()
        subprocess.run(command, env=environment, capture_output=True, check=True)
        times.append(1000 * (children_seconds() - start))
    timed = ["time", "-f", "%M", *command]
    done = subprocess.run(timed, env=environment, capture_output=True, text=True, check=True)
    return statistics.median(times), int(done.stderr.split()[-1]) / 1024


def speed(bench: Bench) -> bool:
    cases = {"llama3-8b": [4096], "gemma3-27b": [12288], "qwen3-30b-a3b": [8192, 6144]}
    rows = []
    for name, gpus in cases.items():
        model = bench.model(name, tokenizer=True)
        environment = bench.llama.environment(gpus)
        ours = cost(bench.berth.command(model, gpus), environment, 21)
        theirs = cost(bench.llama.command(model, len(gpus)), environment, 3)
        rows.append((f"{name} on {gpus}", *ours, *theirs, theirs[0] / ours[0]))
    header = ["partial fit", "Berth ms", "MiB", "llama-fit-params ms", "MiB", "times as fast"]
    print_table("Speed (goals: 50 times as fast, under 32 MiB)", header, rows)
    return all(row[-1] >= 50 and row[2] < 32 for row in rows)


def main() -> int:
    checks = {check.__name__: check for check in (truth, varied, unseen, extras, plans, speed)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("check", choices=checks)
    parser.add_argument("names", nargs="*", metavar="MODEL", help="default: the whole set")
    parser.add_argument("--berth", type=Path, default=BUILD / "berth", help="the command")
    parser.add_argument("--llama", type=Path, help="llama.cpp's prefix, with bin, include and lib")
    parser.add_argument("--verbose", action="store_true", help="list single runs too")
    parser.add_argument("--record", action="store_true", help="save the runs of varied")
    args = parser.parse_intermixed_args()
    if args.check in ("unseen", "extras", "speed") and not args.llama:
        parser.error(f"{args.check} needs --llama")
    with tempfile.TemporaryDirectory() as scratch:
        llama = Llama(args.llama, Path(scratch, "stub_gpu.so"))
        if args.llama:
            llama.build_stub(CORPUS / "stub_gpu.c")
        bench = Bench(
            Berth(args.berth.resolve()),
            llama,
            bool(args.llama),
            Path(scratch),
            args.names,
            args.verbose,
            args.record,
        )
        return 0 if checks[args.check](bench) else 1


if __name__ == "__main__":
    sys.exit(main())

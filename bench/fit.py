#!/usr/bin/env python3
"""Compare `berth fit` with llama-server on pretend GPUs. Exits 1 if a goal is missed.

    truth    weights and caches against the corpus's recorded runs
    varied   the header model under random settings, on every shape that Berth knows
             (without --server, against the runs that --record saved in fit-varied.tsv)
    unseen   the same on the shapes of fit_unseen.py
    extras   projectors and draft models, against a whole load
    choices  Berth's context and placement against those that the corpus recorded from llama.cpp
    plans    random plans, checked by the server and from the header alone, against whole loads
    unknown  checked plans for architectures that Berth does not know, against whole loads
    speed    the CPU time of a plan, checked and not, against that of the server's own fit

BERTH_CORPUS names the folder whose data/gguf has the generator and the recorded runs.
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
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

from fit_peer import Berth, Server, ServerError, Usage, usage_in, usage_of
from harness import BUILD, print_table

CORPUS = Path(os.environ.get("BERTH_CORPUS", "."), "data", "gguf").resolve()
if not CORPUS.is_dir():
    print("skipped: it reads data/gguf, and BERTH_CORPUS does not name a folder that has it")
    sys.exit(77)
sys.path.append(str(CORPUS))
sys.dont_write_bytecode = True

import fit_companions  # noqa: E402
import fit_more_shapes  # noqa: E402
import fit_shapes  # noqa: E402
import fit_sparse_shapes  # noqa: E402
import fit_unknown  # noqa: E402
import fit_unseen  # noqa: E402
import make_gguf  # noqa: E402

GPU_MIB = 24576
MARGIN_MIB = 1024
SEEN = make_gguf.MODELS | fit_shapes.SHAPES | fit_more_shapes.SHAPES | fit_sparse_shapes.SHAPES
VARIED = Path(__file__).with_name("fit-varied.tsv")


@dataclass(frozen=True)
class Bench:
    berth: Berth
    server: Server
    args: argparse.Namespace
    scratch: Path

    def model(self, name: str, tokenizer: bool = False) -> Path:
        path = self.scratch / f"{name}{'-full' * tokenizer}.gguf"
        if not path.exists():
            model = shape(name)
            keys = {key[1:]: value for key, value in model.keys.items() if key[0] == "/"}
            keys |= make_gguf.placeholder_tokenizer(model.vocab) if tokenizer else {}
            with mock.patch.object(make_gguf, "placeholder_tokenizer", return_value=keys):
                make_gguf.write_gguf(name, model, path, tokenizer=True)
        return path

    def table(self, file: Path) -> list[dict[str, str]]:
        with file.open() as lines:
            rows = csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
            return [row for row in rows if not self.args.names or row["model"] in self.args.names]

    def tell(self, *words: object) -> None:
        if self.args.verbose:
            print(*words, flush=True)


class Run(NamedTuple):
    model: str
    words: list[str]
    expected: list[Usage]


@functools.cache
def shape(name: str) -> Any:
    return (SEEN | fit_unseen.SHAPES | fit_unknown.SHAPES)[name]()


def percent(values: Sequence[float], holds: Callable[[float], bool]) -> float:
    return 100 * sum(map(holds, values)) / len(values)


def judge_errors(title: str, errors: dict[str, list[int]]) -> bool:
    """Each is Berth's figure for a GPU less the server's."""
    rows = [
        (
            name,
            len(each),
            statistics.median_high(map(abs, each)),
            percent(each, lambda error: abs(error) <= 100),
            min(each),
            max(each),
        )
        for name, each in (*sorted(errors.items()), ("all", sum(errors.values(), [])))
    ]
    print_table(
        f"{title} (errors in MiB)",
        ["model", "GPU rows", "median", "% within 100", "lowest", "highest"],
        rows,
    )
    return rows[-1][3] >= 95 and rows[-1][4] >= -300


def compare(bench: Bench, runs: Iterable[Run]) -> Iterator[tuple[Run, list[Usage]]]:
    """Each run with its errors on each GPU and then the host."""
    for run in runs:
        gpus = [GPU_MIB] * (len(run.expected) - 1)
        pairs = zip(
            bench.berth.project(bench.model(run.model), gpus, run.words), run.expected, strict=True
        )
        yield run, [Usage(*(a - b for a, b in zip(*pair, strict=True))) for pair in pairs]


def judge_footprints(bench: Bench, title: str, runs: Iterable[Run]) -> bool:
    totals: dict[str, list[int]] = {}
    for run, errors in compare(bench, runs):
        if any(abs(sum(error)) > 32 for error in errors[:-1]):
            bench.tell(
                run.model,
                *run.words,
                *map(tuple, errors),
                "of",
                *(each.compute for each in run.expected),
            )
        totals.setdefault(run.model, []).extend(map(sum, errors[:-1]))
    return judge_errors(title, totals)


def recorded_runs(bench: Bench) -> Iterator[Run]:
    spelling = "{extra} -c {ctx} -ctk {ctk} -ctv {ctv} -fa {fa} -b 2048 -ub {ub}"
    runs = itertools.groupby(
        bench.table(CORPUS / "truth.tsv"),
        lambda row: (row["model"], row["layout"], spelling.format(**row)),
    )
    for (model, _, words), rows in runs:
        usage = [Usage(*(int(row[f"{part}_mib"]) for part in Usage._fields)) for row in rows]
        yield Run(model, words.split(), usage)


def truth(bench: Bench) -> bool:
    """These are build 9222's, whose compute buffers were larger."""
    errors = [error for _, each in compare(bench, recorded_runs(bench)) for error in each]
    worst = [max(abs(error[part]) for error in errors) for part in (0, 1)]
    print_table(
        "Recorded runs (worst errors in MiB)", ["rows", "model", "context"], [(len(errors), *worst)]
    )
    return max(worst) <= 1


def speculation(dice: random.Random, model: Any) -> str:
    if "nextn_predict_layers" not in model.keys:
        return ""
    return dice.choice(("", "--spec-type draft-mtp", "--spec-type draft-mtp --spec-draft-n-max 2"))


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
        "-np " + dice.choice(("1", "1", "1", "4 -kvu", "2", "8", "1 -nkvo", "1 --swa-full")),
        speculation(dice, model),
    ]
    if "expert_count" in model.keys:
        words += [dice.choice(("", f"-ncmoe {dice.randrange(model.layers)}", "-ot down_exps=CPU"))]
    return gpus, " ".join(words)


def varied_runs(bench: Bench, names: Iterable[str]) -> Iterator[Run]:
    for name in bench.args.names or names:
        dice = random.Random(f"{name}{bench.args.seed}")
        for _ in range(12):
            gpus, line = random_settings(dice, shape(name))
            try:
                usage = bench.server.project(bench.model(name), [GPU_MIB] * gpus, line.split())
            except ServerError as error:
                print(f"llama.cpp fails on {name} with {line}: {error}")
                continue
            yield Run(name, line.split(), usage)


def saved_runs(bench: Bench) -> Iterator[Run]:
    for row in bench.table(VARIED):
        usage = [Usage(*map(int, each.split("+"))) for each in row["mib"].split()]
        yield Run(row["model"], row["arguments"].split(), usage)


def varied(bench: Bench) -> bool:
    runs = list(varied_runs(bench, SEEN) if bench.args.server else saved_runs(bench))
    if bench.args.record:
        with VARIED.open("w") as file:
            print("model", "arguments", "mib", sep="\t", file=file)
            for run in runs:
                usage = " ".join("+".join(map(str, each)) for each in run.expected)
                print(run.model, " ".join(run.words), usage, sep="\t", file=file)
    return judge_footprints(bench, "Random settings", runs)


def unseen(bench: Bench) -> bool:
    return judge_footprints(bench, "Unseen shapes", varied_runs(bench, fit_unseen.SHAPES))


def extras(bench: Bench) -> bool:
    model, draft = bench.scratch / "text.gguf", bench.scratch / "draft.gguf"
    fit_companions.write_text_model(4, fit_companions.TEXT_WIDTH, model)
    fit_companions.write_text_model(2, 1024, draft)
    cases = [
        ("-md", draft, line)
        for line in ("", "-np 4", "-ub 2048 -ctk q8_0", "-ngld 1", "-ctkd q8_0 -ctvd q8_0")
    ]
    for kind in fit_companions.ENCODERS:
        fit_companions.write_projector(kind, bench.scratch / kind)
        cases.append(("-mm", bench.scratch / kind, "--warmup"))  # which reserves for an image
    runs = [(model, *case) for case in cases]
    for name, make, kind in (
        ("gemma4-experts", fit_companions.gemma4_assistant, "mtp"),
        ("llama3-8b", fit_companions.eagle3, "eagle3"),
    ):
        path = bench.scratch / make.__name__
        make_gguf.write_gguf(name, make(shape(name)), path, tokenizer=True)
        for more in ("-c 16384", "-c 65536 -ub 1024 -ctk q8_0 -ctv q8_0"):
            line = f"--spec-type draft-{kind} {more}"
            runs.append((bench.model(name, tokenizer=True), "-md", path, line))
    rows = []
    is_safe = True
    for model, flag, path, line in runs:
        words = [flag, str(path), *line.split()]
        plans = [
            bench.berth.plan(model, [GPU_MIB], words, server=each) for each in (None, bench.server)
        ]
        theirs = round(bench.server.load(model, [GPU_MIB], plans[1]["args"], "model loaded")[0])
        errors = [sum(usage_of(plan["devices"][0])) - theirs for plan in plans]
        is_safe &= min(errors[plans[0]["open"] :]) >= -100
        rows.append((f"{flag} {path.name} {line}", theirs, *errors))
    print_table(
        "Extras (MiB on the GPU)", ["", "llama-server", "error from the header", "checked"], rows
    )
    return is_safe


def choices(bench: Bench) -> bool:
    """Both tools' arguments are judged by Berth's figures, where llama.cpp's keep the margin."""
    contexts: list[float] = []
    speeds: list[float] = []
    for row in bench.table(CORPUS / "plans.tsv"):
        name, given = row["model"], row["given"].split() if row["given"] != "-" else []
        model, gpus = bench.model(name), [int(mib) for mib in row["free_mib"].split(",")]
        ours = bench.berth.plan(model, gpus, given)
        words = shlex.split(row["plan"].replace("Stub", "CUDA"))
        theirs = bench.berth.plan(model, gpus, ["--project", *words])
        if theirs["fits"]:
            # Berth's context may be the longer, so both are timed at llama.cpp's.
            alike = bench.berth.plan(
                model, gpus, ["--project", *ours["args"], "-c", str(theirs["context"])]
            )
            ends = [plan["estimated_full_context_speed"]["high"] for plan in (alike, theirs)]
            contexts.append(ours["fits"] * ours["context"] / theirs["context"])
            speeds.append(ends[0] / ends[1])
            if min(contexts[-1], speeds[-1]) < 0.95:
                bench.tell(name, gpus, *given, "|", *ours["args"], contexts[-1], speeds[-1])
    header = ["cases", "context, least", "estimated speed, least", "most"]
    print_table(
        "Berth's choice over llama.cpp's",
        header,
        [(len(contexts), min(contexts), min(speeds), max(speeds))],
    )
    return min(contexts + speeds) >= 0.95


def random_request(dice: random.Random, model: Any) -> tuple[list[int], list[str]]:
    """Cards around the size of the model, and what a user might fix."""
    gpus = [dice.randrange(6000, 49000) for _ in range(dice.choice((1, 1, 1, 2)))]
    words = [
        dice.choice(("", "", "", "-c 16384", "-c 65536")),
        dice.choice(("", "", "-ctk q8_0 -ctv q8_0", "-ctk q4_0 -ctv q4_0")),
        dice.choice(("", "", "", "-np 4 -kvu", "-np 2", "-ub 2048")),
        dice.choice(("", "", "-cmoe")) if "expert_count" in model.keys else "",
        speculation(dice, model),
    ]
    return [mib // dice.choice((1, 2)) for mib in gpus], " ".join(words).split()


class Loaded(NamedTuple):
    plan: dict[str, Any]
    errors: list[int]  # on each GPU that the plan uses
    spare: int  # beyond the margin, on the fullest of them


def load_plan(
    bench: Bench, name: str, gpus: list[int], words: list[str], checked: bool, end: str = ""
) -> Loaded | None:
    """None if nothing fits."""
    model = bench.model(name, tokenizer=bool(end))
    plan = bench.berth.plan(model, gpus, words, server=bench.server if checked else None)
    if checked and plan["source"] != "llama-server":
        raise ServerError("it did not check the plan")
    if not plan["fits"] or not plan["devices"]:
        return None
    reserved = bench.server.load(model, gpus, plan["args"], end)
    used = [i for i, mib in enumerate(reserved) if mib]
    errors = [round(sum(usage_in(plan, len(gpus))[i]) - reserved[i]) for i in used]
    spare = min(round(gpus[i] - MARGIN_MIB - reserved[i]) for i in used)
    bench.tell(name, gpus, *words, "|", *plan["args"], "|", plan["source"], errors, spare)
    return Loaded(plan, errors, spare)


def judge_checked(loads: Sequence[Loaded]) -> bool:
    bound = [load for load in loads if load.plan["limited_by"].startswith("CUDA")]
    spares = [load.spare for load in bound]
    least = min(load.spare for load in loads)
    tight = percent(spares, lambda spare: spare < 150)
    rows = [
        ("plans", len(loads)),
        ("  with MTP", sum("draft-mtp" in load.plan["args"] for load in loads)),
        ("  with a quantised cache", sum("-ctk" in load.plan["args"] for load in loads)),
        ("  with experts on the host", sum("-ncmoe" in load.plan["args"] for load in loads)),
        ("  bound by a GPU's memory", len(bound)),
        ("least left beyond the margin, MiB", least),
        ("% of the bound that leave under 150", tight),
        ("most that one of them leaves, MiB", max(spares)),
    ]
    print_table("Checked plans, against whole loads", ["", ""], rows)
    # On a second GPU, llama.cpp's own projection can lack one activation that its load has.
    return least >= -64 and tight >= 95


def plans(bench: Bench) -> bool:
    dice = random.Random(bench.args.seed)
    names = bench.args.names or list(SEEN)
    names += 3 * [name for name in names if "nextn_predict_layers" in shape(name).keys]
    loads: list[Loaded] = []
    errors: dict[str, list[int]] = {}
    for name in (dice.choice(names) for _ in range(4 * bench.args.count)):
        gpus, words = random_request(dice, shape(name))
        try:
            checked = load_plan(bench, name, gpus, words, checked=True)
            alone = (
                load_plan(bench, name, gpus, words, checked=False)
                if bench.args.plug_in_version > 2
                else None
            )
        except ServerError as error:
            print(f"llama.cpp fails on {name} with {gpus} {words}: {error}")
            continue
        loads += [checked] if checked else []
        errors.setdefault("plans", []).extend(alone.errors if alone else [])
        if len(loads) == bench.args.count:
            break
    is_near = not errors["plans"] or judge_errors("Plans from the header alone", errors)
    return judge_checked(loads) and is_near


def unknown(bench: Bench) -> bool:
    rows = []
    for name, mib in itertools.product(bench.args.names or fit_unknown.SHAPES, (8192, 16384)):
        load = load_plan(bench, name, [mib], [], checked=True, end="model loaded")
        assert load, f"{name} has no plan"
        rows.append((name, mib, " ".join(load.plan["args"])[:48], load.errors[0], load.spare))
    header = ["architecture", "GPU", "plan", "error", "left beyond the margin"]
    print_table("Unknown architectures (MiB)", header, rows)
    return all(row[-1] >= 0 for row in rows)


def median_ms(work: Callable[[], object], repeats: int) -> float:
    """Of the CPU, in the children that `work` starts. Other load alters it little."""
    times = []
    for _ in range(repeats):
        start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        work()
        times.append(1000 * (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start))
    return statistics.median(times)


def own_fit(server: Server, model: Path, gpus: Sequence[int]) -> None:
    with closing(server.log(model, gpus, ["-np", "1"])) as log:
        next(line for line in log if "fitting params to free memory took" in line)


def speed(bench: Bench) -> bool:
    cases = {
        "llama3-8b": [4096],
        "gemma3-27b": [12288],
        "qwen3-30b-a3b": [8192, 6144],
        "qwen3-4b": [6144],
    }
    rows = []
    for name, gpus in cases.items():
        model = bench.model(name, tokenizer=True)
        command = bench.berth.command(model, gpus)
        run = functools.partial(
            subprocess.run, env=bench.server.environment(gpus), capture_output=True, check=True
        )
        alone = median_ms(functools.partial(run, command), 21)
        checked = median_ms(functools.partial(run, [*command, "--server", bench.server.program]), 3)
        theirs = median_ms(functools.partial(own_fit, bench.server, model, gpus), 1)
        rows.append((f"{name} on {gpus}", alone, checked, theirs, checked / theirs))
    header = ["model", "from the header", "checked", "the server's own fit", "checked / own"]
    print_table("CPU ms (goals: under 10 from the header, and a ratio under 0.5)", header, rows)
    return all(row[1] < 10 and row[-1] <= 0.5 for row in rows)


def main() -> int:
    checks = {
        each.__name__: each
        for each in (truth, varied, unseen, extras, choices, plans, unknown, speed)
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("check", choices=checks)
    parser.add_argument("names", nargs="*", metavar="MODEL", help="default: the whole set")
    parser.add_argument("--berth", type=Path, default=BUILD / "berth", help="the command")
    parser.add_argument("--server", type=Path, help="llama-server")
    parser.add_argument("--plug-in-version", type=int, default=3, help="2 for build 9222")
    parser.add_argument("--count", type=int, default=200, help="of plans")
    parser.add_argument("--seed", type=int, default=0, help="of the random settings")
    parser.add_argument("--verbose", action="store_true", help="list single runs too")
    parser.add_argument("--record", action="store_true", help="save the runs of varied")
    args = parser.parse_intermixed_args()
    if args.check not in ("truth", "varied", "choices") and not args.server:
        parser.error(f"{args.check} needs --server")
    with tempfile.TemporaryDirectory() as scratch:
        server = Server(args.server, Path(scratch, "pretend_gpus.so"))
        if args.server:
            server.build_plug_in(args.plug_in_version)
        return (
            0
            if checks[args.check](Bench(Berth(args.berth.resolve()), server, args, Path(scratch)))
            else 1
        )


if __name__ == "__main__":
    sys.exit(main())

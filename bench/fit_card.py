#!/usr/bin/env python3
"""Load checked plans on a real NVIDIA card, and compare peak memory and speed with the plan's.

A neighbour process holds all but 8, 12 or 24 GiB of the first card. The models have published
shapes and random weights, and take 70 GiB of the host's memory. Exits 1 if a goal is missed.
BERTH_CORPUS names the folder whose data/gguf has the generator.
"""

import argparse
import ctypes
import json
import os
import subprocess
import sys
import threading
import time
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from fit_peer import MIB
from harness import BUILD, print_table

sys.path.append(str(Path(os.environ["BERTH_CORPUS"], "data", "gguf")))
sys.dont_write_bytecode = True

import fit_shapes  # noqa: E402
import make_gguf  # noqa: E402


def qwen3(layers: int, width: int, heads: int, hidden: int) -> Any:
    model = fit_shapes.start("qwen3", layers, width, 151936, {})
    return fit_shapes.transformer(model, (heads, 8, 128), hidden, head_norms=True)


SHAPES = make_gguf.MODELS | fit_shapes.SHAPES
SHAPES["qwen3-8b"] = lambda: qwen3(36, 4096, 32, 12288)
SHAPES["qwen3-14b"] = lambda: qwen3(40, 5120, 40, 17408)

CASES = [
    (8, "qwen3-4b", "-ub 2048"),
    (8, "llama3-8b", ""),
    (12, "llama3-8b", "-ctk q8_0 -ctv q8_0"),
    (24, "qwen3-8b", "-np 4 -kvu"),
    (12, "qwen3-14b", ""),
    (8, "qwen3-8b", "-ctk q8_0 -ctv q8_0"),
    (12, "gpt-oss-20b", ""),
    (8, "gpt-oss-20b", "-c 16384"),
    (24, "qwen35", "--spec-type draft-mtp"),
    (24, "qwen3-30b-a3b", "-ub 2048"),
    (8, "qwen3-14b", ""),
]

# Where a block's f16 scales are, and values that give weights of about 0.02.
SCALES = {
    "Q4_0": {0: 4e-3},
    "Q5_0": {0: 2e-3},
    "Q8_0": {0: 3e-4},
    "Q4_K": {0: 8e-5, 2: 6e-4},
    "Q5_K": {0: 4e-5, 2: 6.2e-4},
    "Q6_K": {208: 1.5e-5},
}
BLOCKS = 1 << 18


def random_blocks(kind: Any) -> bytes:
    dice = np.random.default_rng(kind.code)
    if kind.name == "F32":
        return dice.normal(0, 0.02, 1 << 22).astype(np.float32).tobytes()
    blocks = dice.integers(256, size=(BLOCKS + 1, kind.block_bytes), dtype=np.uint8)
    for at, scale in SCALES.get(kind.name, {}).items():
        blocks[:, at : at + 2] = np.array([scale], np.float16).view(np.uint8)
    if kind.name == "MXFP4":
        blocks[:, 0] = 120
    return blocks.tobytes()


def write_model(name: str) -> Path:
    """In memory. With zeros every token would take the same experts, from the caches."""
    model = SHAPES[name]()
    file = os.memfd_create(name)
    path = Path(f"/proc/{os.getpid()}/fd/{file}")
    make_gguf.write_gguf(name, model, path, tokenizer=True)
    kinds = [make_gguf.tensor_type(model, tensor) for tensor in model.tensors]
    sizes = [tensor.size(kind) for tensor, kind in zip(model.tensors, kinds, strict=True)]
    pools = {kind: memoryview(random_blocks(kind)) for kind in set(kinds)}
    at = path.stat().st_size - sum(map(make_gguf.align, sizes))
    for number, (tensor, kind, size) in enumerate(zip(model.tensors, kinds, sizes, strict=True)):
        pool = pools[kind][number * kind.block_bytes :]
        if "norm" in tensor.role or tensor.role in ("ssm_a", "rope_freqs"):
            pool = memoryview(
                np.full(size // 4, -1 if tensor.role == "ssm_a" else 1, np.float32).tobytes()
            )
        for done in range(0, size, len(pool)):
            os.pwrite(file, pool[: size - done], at + done)
        at += make_gguf.align(size)
    return path


class Card:
    """This process is the neighbour."""

    def __init__(self) -> None:
        self.cuda = ctypes.CDLL("libcuda.so.1")
        self.nvml = ctypes.CDLL("libnvidia-ml.so.1")
        self.handle = ctypes.c_void_p()
        context = ctypes.c_void_p()
        assert not self.nvml.nvmlInit_v2()
        assert not self.nvml.nvmlDeviceGetHandleByIndex_v2(0, ctypes.byref(self.handle))
        assert not self.cuda.cuInit(0)
        assert not self.cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
        assert not self.cuda.cuCtxSetCurrent(context)

    def free_mib(self) -> int:
        memory = (ctypes.c_ulonglong * 3)()
        assert not self.nvml.nvmlDeviceGetMemoryInfo(self.handle, memory)
        return int(memory[1]) // MIB

    @contextmanager
    def leaving(self, mib: int) -> Iterator[None]:
        block = ctypes.c_ulonglong()
        size = ctypes.c_size_t((self.free_mib() - mib) * MIB)
        assert not self.cuda.cuMemAlloc_v2(ctypes.byref(block), size)
        try:
            yield
        finally:
            self.cuda.cuMemFree_v2(block)


def complete(port: int, prompt_tokens: int, new_tokens: int) -> float:
    """Returns the tokens generated in a second."""
    prompt = [300 + 7919 * (i + prompt_tokens) % 30000 for i in range(prompt_tokens)]
    body = {"prompt": prompt, "n_predict": new_tokens, "ignore_eos": True}
    body |= {"logit_bias": [[token, False] for token in range(259)]}  # bytes may not be UTF-8
    request = urllib.request.Request(
        f"http://127.0.0.1:{port}/completion",
        json.dumps(body).encode(),
        {"Content-Type": "application/json"},
    )
    with urllib.request.urlopen(request, timeout=60) as answer:
        timings = json.load(answer)["timings"]
    assert timings["predicted_n"] == new_tokens
    return float(timings["predicted_per_second"])


class Served(NamedTuple):
    loaded_mib: int
    peak_mib: int
    speed: float  # at the start of a conversation
    log: list[str]


def serve(command: list[str], card: Card, port: int) -> Served:
    before = card.free_mib()
    readings = [before]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, errors="replace") as server:
        log: list[str] = []
        threading.Thread(target=log.extend, args=[server.stderr], daemon=True).start()

        def watch() -> None:
            while server.poll() is None:
                readings.append(card.free_mib())
                time.sleep(0.01)

        threading.Thread(target=watch, daemon=True).start()
        try:
            while not any("listening on" in line for line in log):
                assert server.poll() is None
                time.sleep(0.02)
            loaded = before - card.free_mib()
            complete(port, 16, 4)
            speed = complete(port, 24, 32)
            complete(port, 3000, 4)
            time.sleep(0.03)
        except (OSError, AssertionError) as error:
            raise RuntimeError(f"{error!r} after {log[-3:]}") from error
        finally:
            server.kill()
    return Served(loaded, before - min(readings), speed, log)


class Row(NamedTuple):
    model: str
    gib_free: int
    planned_mib: int
    peak_less_planned: int
    tokens_a_second: float
    estimate_from: float
    estimate_to: float
    plan_seconds: float


def run_case(args: argparse.Namespace, card: Card, model: Path, case: tuple[int, str, str]) -> Row:
    gib, name, words = case
    line = [args.server, "-m", model, "--port", str(args.port), "-lv", "4", *words.split()]
    with card.leaving(gib * 1024):
        start = time.perf_counter()
        plan = json.loads(subprocess.check_output([args.berth, "fit", "--json", "--", *line]))
        seconds = time.perf_counter() - start
        if plan["source"] != "llama-server":
            raise RuntimeError("the server did not check the plan")
        gpu = plan["devices"][0]
        planned = card.free_mib() - (gpu["left_bytes"] - gpu["runtime_bytes"]) // MIB
        served = serve(plan["command"], card, args.port)
    estimate = plan["estimated_speed"]
    row = Row(
        f"{name} {words}",
        gib,
        planned,
        served.peak_mib - planned,
        served.speed,
        estimate["low"],
        estimate["high"],
        seconds,
    )
    print(*row, "|", *plan["args"], file=sys.stderr, flush=True)
    print(json.dumps(row._asdict() | served._asdict() | {"plan": plan}), file=args.runs, flush=True)
    return row


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("models", nargs="*", metavar="MODEL", help="only the cases of these")
    parser.add_argument("--berth", type=Path, default=BUILD / "berth", help="the command")
    parser.add_argument("--server", type=Path, required=True, help="a CUDA build of llama-server")
    parser.add_argument("--port", type=int, default=18080)
    parser.add_argument(
        "--runs", type=argparse.FileType("w"), default=os.devnull, help="save each plan and log"
    )
    args = parser.parse_args()
    cases = [case for case in CASES if not args.models or case[1] in args.models]
    card = Card()
    rows = []
    with ThreadPoolExecutor(4) as writers:
        names = dict.fromkeys(case[1] for case in cases)
        models = {name: writers.submit(write_model, name) for name in names}
        for case in cases:
            try:
                rows.append(run_case(args, card, models[case[1]].result(), case))
            except (RuntimeError, subprocess.CalledProcessError) as error:
                print(*case, f"failed: {error}", flush=True)
    print_table("Plans on a real card", [name.replace("_", " ") for name in Row._fields], rows)
    out_of_range = sum(
        not row.estimate_from <= row.tokens_a_second <= row.estimate_to <= 2 * row.estimate_from
        for row in rows
        if "--spec-type" not in row.model
    )
    are_near = all(abs(row.peak_less_planned) <= 150 for row in rows)
    return 0 if len(rows) == len(cases) and are_near and out_of_range <= len(cases) // 5 else 1


if __name__ == "__main__":
    sys.exit(main())

"""Running `berth fit` and llama-server on the same model and the same GPUs."""

import json
import os
import re
import subprocess
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

MIB = 1 << 20
AMPLE_MIB = 1 << 20
TABLE_ROW = re.compile(r"\|   - (\S+).* = +(\d+) \+ +(\d+) \+ +(\d+)")
BUFFER = re.compile(r"CUDA(\d) .*buffer size = +([0-9.]+)")


class Usage(NamedTuple):
    """One device's buffers, in whole MiB as llama.cpp prints them."""

    model: int
    context: int
    compute: int


class ServerError(Exception):
    pass


def usage_of(device: dict[str, Any]) -> Usage:
    return Usage(*(device[f"{part}_bytes"] // MIB for part in Usage._fields))


def in_order(rows: dict[str, Usage], gpus: int) -> list[Usage]:
    """Each GPU's usage, which is zero for one that -dev leaves out, then the host's."""
    return [*(rows.get(f"CUDA{i}", Usage(0, 0, 0)) for i in range(gpus)), rows["Host"]]


def usage_in(plan: dict[str, Any], gpus: int) -> list[Usage]:
    return in_order(
        {each["name"]: usage_of(each) for each in (*plan["devices"], plan["host"])}, gpus
    )


@dataclass(frozen=True)
class Server:
    """A llama-server with pretend CUDA cards."""

    program: Path
    plug_in: Path

    def build_plug_in(self, version: int) -> None:
        source = Path(__file__).with_name("peers") / "pretend_gpus.c"
        flags = ["-O1", "-shared", "-fPIC", f"-DAPI_VERSION={version}"]
        subprocess.run(["cc", *flags, str(source), "-o", str(self.plug_in)], check=True)

    def environment(self, gpus: Sequence[int]) -> dict[str, str]:
        sizes = ",".join(map(str, gpus))
        return os.environ | {"GGML_BACKEND_PATH": str(self.plug_in), "PRETEND_GPU_MIB": sizes}

    def log(
        self, model: Path, gpus: Sequence[int], words: Sequence[str]
    ) -> Generator[str, None, None]:
        """Its lines, for as long as the caller wants them."""
        # Only an argument that names a device loads the plug-in.
        devices = ",".join(f"CUDA{i}" for i in range(len(gpus))) or "none"
        command = [str(self.program), "-m", str(model), "-dev", devices, "-lv", "4", "--no-repack"]
        command += ["--host", "127.0.0.1", "--port", "0", "--no-warmup", *words]
        environment = self.environment(gpus) | {
            "LD_PRELOAD": str(self.plug_in),
            "GGML_NO_BACKTRACE": "1",
        }
        errors = []
        with subprocess.Popen(
            command, env=environment, stderr=subprocess.PIPE, text=True, errors="replace"
        ) as server:
            try:
                for line in server.stderr or ():
                    errors += [line.strip()] * bool(re.search(" E |ASSERT|error", line))
                    yield line
            finally:
                server.kill()
        raise ServerError(errors[0] if errors else "it crashed")

    def project(self, model: Path, gpus: Sequence[int], words: Sequence[str]) -> list[Usage]:
        """What its fitter projects. A second table is for MTP, and repeats the weights."""
        rows: dict[str, Usage] = {}
        with closing(self.log(model, gpus, words)) as log:
            for line in log:
                if row := TABLE_ROW.search(line):
                    weights, context, compute = map(int, row.groups()[1:])
                    first = rows.get(row[1], Usage(weights, 0, 0))
                    rows[row[1]] = Usage(
                        first.model, first.context + context, first.compute + compute
                    )
                if "projected to use" in line:
                    break
        return in_order(rows, len(gpus))

    def load(
        self, model: Path, gpus: Sequence[int], words: Sequence[str], end: str = ""
    ) -> list[float]:
        """The MiB that a whole load reserves on each GPU, up to its contexts and the line `end`."""
        contexts = 1 + bool({"draft-mtp", "-md"} & set(words))
        mib = [0.0] * len(gpus)
        with closing(self.log(model, gpus, [*words, "-fit", "off"])) as log:
            for line in log:
                if (buffer := BUFFER.search(line)) and (contexts or "compute_meta" in line):
                    mib[int(buffer[1])] += float(buffer[2])
                if projector := re.search(r"load_hparams: model size: +([0-9.]+)", line):
                    mib[0] += float(projector[1])
                contexts -= contexts > 0 and "reserve took" in line
                if end in line and not contexts:
                    break
        return mib


@dataclass(frozen=True)
class Berth:
    program: Path

    def command(self, model: Path, gpus: Sequence[int]) -> list[str]:
        return [
            str(self.program),
            "fit",
            str(model),
            "--gpu-free",
            ",".join(map(str, gpus)) or "none",
        ]

    def plan(
        self,
        model: Path,
        gpus: Sequence[int],
        words: Sequence[str],
        server: Server | None = None,
    ) -> dict[str, Any]:
        command = [*self.command(model, gpus), "--host-free", str(AMPLE_MIB), "--json", *words]
        command += ["--server", str(server.program), "--check-timeout", "600"] if server else []
        environment = server.environment(gpus) if server else None
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        if done.returncode not in (0, 1):
            raise RuntimeError(f"{' '.join(command)}: {done.stderr}")
        return dict(json.loads(done.stdout))

    def project(self, model: Path, gpus: Sequence[int], words: Sequence[str]) -> list[Usage]:
        words = [word.replace("Stub", "CUDA") for word in words]
        return usage_in(self.plan(model, gpus, ["--project", *words]), len(gpus))

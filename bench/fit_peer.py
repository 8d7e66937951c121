"""Running `berth fit` and llama.cpp's llama-fit-params on the same model and the same GPUs."""

import json
import os
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

MIB = 1 << 20
AMPLE_MIB = 1 << 20


class Usage(NamedTuple):
    """One device's buffers, in whole MiB as llama.cpp prints them."""

    model: int
    context: int
    compute: int


def usage_of(device: dict[str, Any]) -> Usage:
    return Usage(*(device[f"{part}_bytes"] // MIB for part in Usage._fields))


def in_order(rows: dict[str, Usage], prefix: str, gpus: int) -> list[Usage]:
    """Each GPU's usage, which is zero for one that -dev leaves out, then the host's."""
    return [*(rows.get(f"{prefix}{i}", Usage(0, 0, 0)) for i in range(gpus)), rows["Host"]]


@dataclass(frozen=True)
class Berth:
    program: Path

    def command(self, model: Path, gpus: Sequence[int], host: int = AMPLE_MIB) -> list[str]:
        budgets = ["--gpu-free", ",".join(map(str, gpus)) or "none", "--host-free", str(host)]
        return [str(self.program), "fit", str(model), *budgets]

    def plan(
        self, model: Path, gpus: Sequence[int], words: Sequence[str], host: int = AMPLE_MIB
    ) -> dict[str, Any]:
        command = [*self.command(model, gpus, host), "--json", *words]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode not in (0, 1):
            raise RuntimeError(f"{' '.join(command)}: {done.stderr}")
        return dict(json.loads(done.stdout))

    def project(self, model: Path, gpus: Sequence[int], words: Sequence[str]) -> list[Usage]:
        plan = self.plan(model, gpus, ["--project", *(w.replace("Stub", "CUDA") for w in words)])
        rows = {each["name"]: usage_of(each) for each in (*plan["devices"], plan["host"])}
        return in_order(rows, "CUDA", len(gpus))


@dataclass(frozen=True)
class Llama:
    """llama.cpp with a plug-in that adds pretend GPUs, which are named Stub0, Stub1 and so on."""

    prefix: Path
    stub: Path

    def build_stub(self, source: Path) -> None:
        paths = [f"-I{self.prefix}/include", f"-L{self.prefix}/lib"]
        output = ["-o", str(self.stub), "-lggml", "-lggml-base"]
        subprocess.run(["cc", "-O1", "-shared", "-fPIC", str(source), *paths, *output], check=True)

    def environment(self, gpus: Sequence[int]) -> dict[str, str]:
        sizes = ",".join(map(str, gpus))
        return os.environ | {"GGML_BACKEND_PATH": str(self.stub), "STUB_GPU_MIB": sizes}

    def command(self, model: Path, gpus: int) -> list[str]:
        # Only an argument that names a device loads the plug-in, so even a CPU run has one.
        devices = ",".join(f"Stub{i}" for i in range(gpus)) or "Stub0 -dev none"
        program = self.prefix / "bin" / "llama-fit-params"
        return [str(program), "-m", str(model), "-dev", *devices.split()]

    def project(self, model: Path, gpus: Sequence[int], words: Sequence[str]) -> list[Usage]:
        words = [word.replace("CUDA", "Stub") for word in words]
        command = [*self.command(model, len(gpus)), "-fitp", "on", *words]
        output = subprocess.check_output(
            command, env=self.environment(gpus), text=True, stderr=subprocess.DEVNULL
        )
        rows = {name: Usage(*map(int, mib)) for name, *mib in map(str.split, output.splitlines())}
        return in_order(rows, "Stub", len(gpus))

    def load(self, model: Path, words: Sequence[str]) -> float:
        """The MiB that llama-server reserves on one GPU. Its socket is beside the model."""
        socket = model.with_suffix(".sock")
        command = [str(self.prefix / "bin" / "llama-server"), "-m", str(model), "-dev", "Stub0"]
        command += ["--host", str(socket), "-lv", "4", "-fit", "off", *words]
        reserved = re.compile(r"(?:Stub0 +\w+ buffer size =|load_hparams: model size:) +([0-9.]+)")
        mib = 0.0
        with subprocess.Popen(
            command, env=self.environment([AMPLE_MIB]), stderr=subprocess.PIPE, text=True
        ) as server:
            for line in server.stderr or ():
                mib += sum(map(float, reserved.findall(line)))
                if "server is listening" in line:
                    server.kill()
                    socket.unlink()
                    return mib
        raise RuntimeError(f"{' '.join(command)} failed")

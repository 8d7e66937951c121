"""Devices and plans, as the bundled command's JSON gives them."""

from __future__ import annotations

import json
import os
import subprocess
import warnings
from pathlib import Path
from typing import Any, Union

from ._errors import Error, InputError

Name = Union[str, os.PathLike[str]]

PROGRAM = Path(__file__).with_name("berth.exe" if os.name == "nt" else "berth")
NO_WINDOW: int = getattr(subprocess, "CREATE_NO_WINDOW", 0)
EXIT_BAD_INPUT = 2
WARNING = "berth: warning: "


def environment() -> dict[str, str]:
    """A wheel's libraries lie relative to the program, which glibc finds by this if /proc is not
    mounted."""
    return {**os.environ, "LD_ORIGIN_PATH": str(PROGRAM.parent)}


def ask(command: str, *arguments: object) -> dict[str, Any]:
    words = [str(PROGRAM), command, "--json", *map(str, arguments)]
    done = subprocess.run(
        words,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
        env=environment(),
        creationflags=NO_WINDOW,
    )
    remarks = []
    for line in done.stderr.splitlines():
        if line.startswith(WARNING):
            warnings.warn(line.removeprefix(WARNING), RuntimeWarning, stacklevel=3)
        else:
            remarks.append(line.removeprefix("berth: "))
    if not done.stdout:
        message = "\n".join(remarks) or f"berth {command} ended with the status {done.returncode}"
        raise (InputError if done.returncode == EXIT_BAD_INPUT else Error)(message)
    return dict(json.loads(done.stdout))


def devices(
    *,
    quick: bool = False,
    api: str | None = None,
    rocblas: Name | None = None,
    cuda_archs: str | None = None,
    memory_source: str | None = None,
    timeout: float | None = None,
    root: Name | None = None,
    replay: Name | None = None,
) -> list[dict[str, Any]]:
    """A record for each GPU, with the fields of `berth devices --json`. Each keyword is the flag of
    that name."""
    values = {
        "--api": api,
        "--rocblas": rocblas,
        "--cuda-archs": cuda_archs,
        "--memory-source": memory_source,
        "--timeout": timeout,
        "--root": root,
        "--replay": replay,
    }
    flags = [f"{flag}={value}" for flag, value in values.items() if value is not None]
    return list(ask("devices", *flags, *["--quick"] * quick)["devices"])


def fit(model: Name, *flags: Name | int) -> dict[str, Any]:
    """The plan of `berth fit MODEL FLAGS --json`; its "fits" says whether the model does."""
    name = os.fspath(model)  # which may be a name in Ollama's store, and so stays as it is
    return ask("fit", f"./{name}" if name.startswith("-") else name, *flags)

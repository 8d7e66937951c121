"""Devices and plans, as the bundled command's JSON gives them."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

from ._errors import Error, InputError

PROGRAM = Path(__file__).with_name("berth")
EXIT_BAD_INPUT = 2


def ask(*arguments: str) -> dict[str, Any]:
    done = subprocess.run([PROGRAM, *arguments, "--json"], capture_output=True, check=False)
    if not done.stdout:
        message = done.stderr.decode(errors="replace").strip().removeprefix("berth: ")
        raise (InputError if done.returncode == EXIT_BAD_INPUT else Error)(message)
    return dict(json.loads(done.stdout))


def devices(
    *, quick: bool = False, replay: str | os.PathLike[str] | None = None
) -> list[dict[str, Any]]:
    """A record for each GPU, with the fields of `berth devices --json`."""
    flags = ["--quick"] * quick + ([] if replay is None else ["--replay", os.fspath(replay)])
    return list(ask("devices", *flags)["devices"])


def fit(model: str | os.PathLike[str], *flags: str) -> dict[str, Any]:
    """The plan of `berth fit MODEL FLAGS --json`; its "fits" says whether the model does."""
    name = os.fspath(model)  # which may be a name in Ollama's store, and so stays as it is
    return ask("fit", f"./{name}" if name.startswith("-") else name, *flags)

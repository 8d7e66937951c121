"""Berth's Windows packages, run under Wine. scripts/windows-test builds them and sets Wine up."""

import json
import os
import subprocess
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
WINDOWS = BUILD / "windows"


def pytest_collection_modifyitems(items):
    if "STAND_IN_SCRIPT" not in os.environ:
        for item in items:
            if Path(__file__).parent in item.path.parents:
                item.add_marker(pytest.mark.skip("scripts/windows-test runs it"))


def on_windows(path):
    return "Z:" + str(path).replace("/", "\\")


@pytest.fixture(scope="session")
def unpacked(tmp_path_factory):
    """The zip, where a user might put it."""
    folder = tmp_path_factory.mktemp("zip") / "My Tools 工具"
    (archive,) = BUILD.glob("berth-*-win64.zip")
    with zipfile.ZipFile(archive) as contents:
        contents.extractall(folder)
    return folder / archive.stem


class Machine:
    """A Windows machine, whose stand-in DLLs play what it is told."""

    def __init__(self, berth, folder):
        self.program = berth
        self.folder = folder
        self.script = folder / "script"
        self.script.touch()
        self.counts = {}
        self.environment = os.environ | {"STAND_IN_SCRIPT": str(self.script)}

    def play(self, scope, **values):
        with self.script.open("a") as script:
            script.writelines(f"{scope}/{name}={value}\n" for name, value in values.items())

    def add(self, api, **values):
        index = self.counts.get(api, 0)
        self.counts[api] = index + 1
        self.play(api, count=index + 1)
        self.play(f"{api}/{index}", **values)

    def calls(self):
        log = self.folder / "script.log"
        return log.read_text() if log.exists() else ""

    def run(self, *words, status=0, given=b"", **variables):
        done = subprocess.run(
            ["wine", *map(str, words)],
            cwd=self.folder,
            env=self.environment | variables,
            input=given,
            capture_output=True,
            timeout=600,
            check=False,
        )
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def berth(self, *words, **more):
        return self.run(self.program, *words, **more)

    def json(self, *words, **more):
        return json.loads(self.berth(*words, "--json", **more).stdout)


@pytest.fixture
def machine(unpacked, tmp_path):
    folder = tmp_path / "a folder 矩阵"
    folder.mkdir()
    return Machine(unpacked / "berth.exe", folder)


def on_linux(*words, program="berth", **variables):
    return subprocess.check_output(
        [BUILD / program, *map(str, words)], env=os.environ | variables, text=True
    )


def write_kkt(path, side):
    path.write_text(on_linux(side, program="make-kkt"))

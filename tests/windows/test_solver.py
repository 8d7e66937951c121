"""berth solve, on the CPU and on the stand-in HIP that runs kernels."""

import gzip
import json
import os
import pty
import random
import subprocess

import pytest
from conftest import WINDOWS, on_linux, on_windows, write_kkt


def write_random(path, kind):
    """A zero diagonal needs pairs of pivots, and a general matrix a matching."""
    n, numbers = 1500, random.Random(5)
    entries = {(i, i - 1): 1 + numbers.random() for i in range(2, n + 1, 2)}
    for i in range(2, n + 1):
        for _ in range(2):
            entries[i, max(1, i - numbers.randint(1, 60))] = numbers.uniform(-1, 1)
    if kind == "general":
        entries |= {(j, i): numbers.uniform(-1, 1) for i, j in entries}
        entries |= {(i, i): 4 + numbers.random() for i in range(1, n + 1)}
    lines = [f"{i} {j} {value!r}" for (i, j), value in entries.items()]
    banner = f"%%MatrixMarket matrix coordinate real {kind}\n{n} {n} {len(lines)}\n"
    path.write_text(banner + "\n".join(lines) + "\n")


@pytest.mark.parametrize("kernels", ["portable", ""])
@pytest.mark.parametrize(
    ("kind", "flags"),
    [
        ("kkt", []),
        ("kkt", ["--method", "minres", "--tolerance", "1e-6"]),
        ("symmetric", []),
        ("general", []),
        ("general", ["--method", "gmres"]),
    ],
)
def test_the_bits_are_those_of_linux(machine, kind, flags, kernels):
    matrix = machine.folder / "a.mtx"
    write_kkt(matrix, 20 if flags else 90) if kind == "kkt" else write_random(matrix, kind)
    words = ["solve", matrix, "--device", "cpu", *flags, "-o"]
    on_linux(*words, machine.folder / "linux.mtx", BERTH_CPU_KERNELS=kernels)
    machine.berth(*words, "windows.mtx", "--threads", 3, BERTH_CPU_KERNELS=kernels)
    found, expected = ((machine.folder / f"{s}.mtx").read_bytes() for s in ("windows", "linux"))
    assert found == expected


def test_names_with_spaces_and_chinese(machine):
    write_kkt(machine.folder / "plain.mtx", 12)
    text = (machine.folder / "plain.mtx").read_bytes()
    (machine.folder / "我的 矩阵.mtx.gz").write_bytes(gzip.compress(text))
    answer = machine.folder / "解 x.mtx"
    answer.write_text("old")
    machine.berth("solve", "我的 矩阵.mtx.gz", "-o", on_windows(answer), "--save-ordering", "排序")
    piped = machine.berth("solve", "-", "--ordering", "排序", "-o", "-", given=gzip.compress(text))
    assert piped.stdout.encode() == answer.read_bytes()
    assert len(list(machine.folder.glob("*.tmp"))) == 0

    assert "没有.mtx: No such file" in machine.berth("solve", "没有.mtx", status=2).stderr
    assert "is an input" in machine.berth("solve", "plain.mtx", "-o", "PLAIN.MTX", status=2).stderr


def test_a_console_shows_chinese(machine):
    ours, theirs = pty.openpty()
    words = ["wine", machine.program, "solve", "没有.mtx"]
    with subprocess.Popen(words, stdin=theirs, stdout=theirs, stderr=theirs):
        os.close(theirs)
        shown = b""
        while b"such" not in shown:
            shown += os.read(ours, 4096)
    os.close(ours)
    assert "没".encode() in shown and "有".encode() in shown


def test_clangs_build_solves(machine):
    write_kkt(machine.folder / "a.mtx", 40)
    done = machine.run(WINDOWS / "clang/berth.exe", "solve", "a.mtx", "--json")
    assert json.loads(done.stdout)["backward_error"] < 1e-14


@pytest.fixture
def radeon(machine):
    """HIP says that 2 GiB are free, and any allocation below that succeeds."""
    machine.add("wddm", luid=1, vendor=0x1002, dedicated="2G", budget="2G")
    machine.environment |= {
        "HIP_PATH": on_windows(WINDOWS / "gcc/tests/windows/sdk"),
        "STAND_IN_TARGETS": "gfx1100",
    }
    write_kkt(machine.folder / "a.mtx", 12)
    return machine


def test_hip_solves(radeon):
    report = radeon.json("solve", "a.mtx", "--device", "hip", BERTH_TIMEOUT="60")
    assert report["device"] == "hip:0"
    assert report["backward_error"] < 1e-14


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("hipGetDeviceCount=abort", "aborted while initialising, after printing: noise"),
        ("hipMemcpy=crash", "crashed while allocating and copying"),
        ("load=hang", "ran out of time"),
    ],
)
def test_a_broken_hip_gives_its_reason(radeon, fault, words):
    seconds = "3" if "hang" in fault else "60"
    done = radeon.berth(
        "solve", "a.mtx", "--device", "hip", status=1, STAND_IN_FAULT=fault, BERTH_TIMEOUT=seconds
    )
    assert words in done.stderr

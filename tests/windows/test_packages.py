"""The zip and the wheel, as their users meet them."""

import json
import shutil
import subprocess
import sys

import pytest
from conftest import BUILD, ROOT, WINDOWS, on_windows

CLIENT = """
#include <berth/conic.h>
#include <berth/devices.h>
#include <berth/fit.h>
#include <berth/sparse.h>

int _fltused;

int start(void) {
    static const int32_t at[] = {0, 1};
    static const double values[] = {2, 4}, b[] = {2, 8};
    static berth_matrix matrix = {.layout = BERTH_TRIPLETS, .rows = 2, .cols = 2, .entries = 2};
    static double x[2];
    berth_solver *solver;
    matrix.indices = matrix.column_indices = at;
    return berth_analyse(&matrix, 0, &solver, 0) || berth_factor(solver, values, 0) ||
           berth_solve(solver, b, x, 1, 0) || !berth_version() ? 1 : (int)(10 * x[0] + x[1]);
}
"""


def test_the_zip_needs_only_windows(unpacked):
    for file in [*unpacked.glob("*.exe"), *unpacked.glob("*.dll")]:
        listing = subprocess.check_output(["x86_64-w64-mingw32-objdump", "-p", file], text=True)
        needs = {line.split()[-1].lower() for line in listing.splitlines() if "DLL Name" in line}
        usual = {"kernel32.dll", "msvcrt.dll", "libberth.dll", "libberth-sparse.dll"}
        for_curl = {"advapi32.dll", "bcrypt.dll", "crypt32.dll", "ws2_32.dll"}
        assert needs <= usual | (for_curl if file.name == "libcurl.dll" else set()), file


def test_a_program_for_microsofts_toolchain_links_and_solves(machine, unpacked):
    """clang stands in for it, with no GNU extension and no C runtime."""
    copy = shutil.copytree(unpacked, machine.folder / "copy")
    (copy / "client.c").write_text(CLIENT)
    compiler = ["clang-19", "--target=x86_64-pc-windows-msvc", "-std=c11", "-pedantic-errors"]
    flags = ["-ffreestanding", "-D__attribute__=no_gnu", "-Iinclude", "-c", "client.c"]
    subprocess.run([*compiler, *flags], cwd=copy, check=True)
    libraries = ["lib/libberth.lib", "lib/libberth-sparse.lib"]
    linker = ["lld-link-19", "/entry:start", "/subsystem:console", "client.o", *libraries]
    subprocess.run(linker, cwd=copy, check=True)
    machine.run(copy / "client.exe", status=12)


def test_an_example_builds_with_mingw_and_finds_the_probe(machine, unpacked):
    copy = shutil.copytree(unpacked, machine.folder / "copy")
    source = ROOT / "examples/unified.c"
    compiler = [
        "x86_64-w64-mingw32-gcc-win32",
        "-Iinclude",
        source,
        "-Llib",
        "-lberth",
        "-o",
        "a.exe",
    ]
    subprocess.run(compiler, cwd=copy, check=True)
    machine.add("cuda", name="GeForce", total="8G", free="7G")
    assert "GeForce" in machine.run(copy / "a.exe").stdout


PROGRAM = """
import json, berth, numpy as np, scipy.sparse as sp
a = sp.diags([-1.0, 2.5, -1.0], [-1, 0, 1], shape=(500, 500), format="csc")
solver = berth.Solver(a)
x = solver.solve(a @ np.ones(500))
solver.save_ordering("排序")
print(json.dumps([[gpu["name"] for gpu in berth.devices()], float(abs(x - 1).max())]))
"""


@pytest.fixture(scope="session")
def libraries():
    """NumPy, SciPy and pip for Windows. Linux's pip unpacks them many times as fast."""
    folder = WINDOWS / "site-packages"
    if not (folder / "scipy").exists():
        flags = ["--platform", "win_amd64", "--python-version", "3.11", "--only-binary", ":all:"]
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", *flags]
        subprocess.run([*pip, "--target", folder, "numpy<2.3", "scipy<1.17", "pip"], check=True)
    return folder


def test_the_wheel_installs_lists_devices_and_solves(machine, libraries):
    (wheel,) = BUILD.glob("berth-*-win_amd64.whl")
    python = WINDOWS / "python/python.exe"
    home = machine.folder / "user"
    machine.environment |= {
        "PYTHONPATH": on_windows(libraries),
        "PYTHONUSERBASE": on_windows(home),
        "PYTHONUTF8": "1",
        "OPENBLAS_NUM_THREADS": "1",
        # Wine's own lacks functions that NumPy calls.
        "WINEDLLOVERRIDES": machine.environment["WINEDLLOVERRIDES"] + ";ucrtbase=n,b",
    }
    machine.run(python, "-m", "pip", "install", "--user", "--no-index", on_windows(wheel))
    machine.add("wddm", luid=1, vendor=0x1002, name="Radeon", dedicated="8G")
    (machine.folder / "program.py").write_text(PROGRAM)
    names, error = json.loads(machine.run(python, "program.py").stdout)
    assert (names, error < 1e-13) == (["Radeon"], True)
    assert (machine.folder / "排序").exists()
    (command,) = home.glob("*/Scripts/berth.exe")
    assert "unknown command" in machine.run(command, "nonsense", status=2).stderr

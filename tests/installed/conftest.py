"""Berth as its users get it. These tests follow `make test`, and build from the last commit."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
LINK = '$(pkg-config --cflags --libs berth-conic) -lm -Wl,-rpath,"$PREFIX/lib"'
GFORTRAN = 'gfortran "$PREFIX"/include/berth/{berth,berth_sparse}.f90'

ONE_GPU = """cuda/count=1
cuda/0/name=Stand-in
cuda/0/pci=0000:01:00.0
cuda/0/total=16G
cuda/0/free=15G
"""


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """One that was moved after it was installed."""
    folder = tmp_path_factory.mktemp("prefix")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", folder / "first"], check=True)
    return (folder / "first").rename(folder / "moved")


@pytest.fixture
def shell(tmp_path, prefix):
    """Runs a script in an empty folder, where a GPU shows as usable only if the probe is found."""
    driver = BUILD / "tests" / "stand-ins" / "libcuda.so.1"
    assert driver.exists(), "run scripts/vendor-headers, then make test"
    (tmp_path / "driver").mkdir()
    (tmp_path / "driver" / driver.name).symlink_to(driver)
    (tmp_path / "driver" / "script").write_text(ONE_GPU)
    variables = os.environ | {
        "ROOT": str(ROOT),
        "PREFIX": str(prefix),
        "PATH": f"{prefix}/bin:{os.environ['PATH']}",
        "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig",
        "LD_LIBRARY_PATH": f"{tmp_path}/driver",
        "STAND_IN_SCRIPT": f"{tmp_path}/driver/script",
        "CMAKE_BUILD_PARALLEL_LEVEL": str(os.cpu_count()),
    }

    def run(script):
        done = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=tmp_path,
            env=variables,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
        return done.stdout

    return run

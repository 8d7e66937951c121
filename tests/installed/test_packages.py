"""Each way of getting Berth lists a GPU and solves a system, outside the checkout."""

import json
import re

import pytest
from conftest import LINK

CLIENT = '"$ROOT/tests/installed/client"'
LISTED = "Stand-in is usable\n"
SOLVED = "x = 1 2\n"
STRICT = "-Wall -Wextra -Wpedantic -Werror"

# The wheel is built as users get it. The other builds skip optimisation and PTX, for speed.
QUICKLY = "-DBERTH_CLANG=OFF"
FETCH = f'-DFETCH="file://$ROOT" {QUICKLY}'

PYTHON_CLIENT = """
import berth, scipy.sparse
for gpu in berth.devices():
    print(gpu['name'], 'is', gpu['status'])
print('x = %g %g' % tuple(berth.solve(scipy.sparse.csc_array([[3, 1], [1, -2]]), [5, -3])))
"""


def assert_client_works(output):
    assert LISTED in output
    assert output.endswith(SOLVED)


def assert_command_works(shell, berth):
    gpus = json.loads(shell(f"{berth} devices --json"))["devices"]
    assert ("Stand-in", "usable") in [(gpu["name"], gpu["status"]) for gpu in gpus]
    report = json.loads(shell(f'"$ROOT/build/make-kkt" 10 | {berth} solve - --json'))
    assert report["inertia"] == [200, 100, 0]


def test_a_moved_prefix(shell):
    assert_command_works(shell, "berth")


def test_make_install_takes_a_prefix_with_a_tilde_and_a_space(shell):
    shell('git clone --quiet "$ROOT" source')
    shell("""HOME=$PWD make -C source install 'PREFIX=~/my prefix' \\
             CMAKE_OPTIONS="-DBERTH_SOLVER=OFF -DCMAKE_BUILD_TYPE=None" """)
    shell(f'cc -DNO_SOLVER {CLIENT}/client.c -I"my prefix/include" "my prefix/lib/libberth.so"')
    assert LISTED in shell('LD_LIBRARY_PATH+=":my prefix/lib" ./a.out')


def test_the_deb(shell):
    shell('cpack --config "$ROOT/build/CPackConfig.cmake"; dpkg --extract berth_*.deb root')
    assert "libjansson4" in shell("dpkg --field berth_*.deb Depends")
    assert_command_works(shell, "root/usr/bin/berth")


@pytest.mark.parametrize("compiler", ["cc -std=c11", "c++ -std=c++11 -x c++"])
def test_pkg_config(shell, compiler):
    assert_client_works(shell(f"{compiler} {STRICT} {CLIENT}/client.c {LINK}; ./a.out"))


def test_the_eigen_header(shell):
    flags = f"-std=c++11 {STRICT} -isystem /usr/include/eigen3"
    shell(f"c++ {flags} {CLIENT}/eigen.cpp {LINK}; ./a.out")


def test_pkg_config_statically(shell):
    shell('mkdir only; cp "$PREFIX"/lib/*.a only')
    flags = "-Lonly $(pkg-config --static --cflags --libs berth-sparse)"
    assert_client_works(shell(f"cc -DOWN_PROBE {CLIENT}/client.c {flags}; ./a.out"))
    assert "libberth" not in shell("readelf --dynamic a.out")


@pytest.mark.parametrize("how", ['-DCMAKE_PREFIX_PATH="$PREFIX"', FETCH], ids=["found", "fetched"])
def test_cmake(shell, how):
    shell(f"cmake -S {CLIENT} -B . {how}; cmake --build . --target client client-static")
    assert_client_works(shell("./client"))
    assert_client_works(shell("./client-static"))


def test_libberth_builds_alone(shell):
    options = "-DBERTH_SOLVER=OFF"
    shell(f"cmake -S {CLIENT} -B . {FETCH} {options}; cmake --build . -t client")
    assert LISTED in shell("./client")
    assert not re.search("berth-sparse|blas", shell("ldd client"))


def test_a_build_that_lacks_a_library_gives_the_command_for_it(shell):
    output = shell('! PKG_CONFIG_LIBDIR=/none cmake -S "$ROOT" -B . -DBERTH_PYTHON=ON 2>&1')
    assert "lacks Jansson." in output
    assert re.search("sudo apt-get install .*libjansson-dev .*python3-dev\n", output)


def test_only_berths_names_are_exported(shell):
    names = shell('nm --dynamic --defined-only --just-symbols "$PREFIX"/lib/libberth*.so').split()
    assert "berth_solve@@BERTH_0.1" in names
    others = [name for name in names if not name.startswith(("berth_", "BERTH_"))]
    assert [name[:5] for name in others] == ["ma97_"] * 7
    assert "[libberth.so.0]" in shell('readelf --dynamic "$PREFIX/lib/libberth-sparse.so"')


def test_no_search_path_is_the_working_directory(shell):
    files = '"$ROOT"/build/{berth,berth-probe,libberth*.so} "$PREFIX"/{bin/*,lib/*.so}'
    paths = re.findall(r"r(?:un)?path: \[(.*)\]", shell(f"readelf --dynamic {files}"))
    assert paths
    assert all(entry.startswith(("/", "$ORIGIN")) for path in paths for entry in path.split(":"))


def assert_pip_installs(shell, source):
    shell(f"python3 -m venv new; new/bin/pip install --quiet --no-compile {source}")
    assert_client_works(shell(f'new/bin/python -c "{PYTHON_CLIENT}"'))
    assert_command_works(shell, "new/bin/berth")


def test_a_self_contained_wheel(shell):
    shell('git clone --quiet "$ROOT" source')
    one_cubin = "CMAKE_ARGS=-DBERTH_CUDA_ARCHITECTURES=90"
    shell(f'{one_cubin} BERTH_WHEEL_TOOLS="$ROOT/build/wheel-tools" source/packaging/make-wheel')
    assert_pip_installs(shell, "source/dist/*-cp39-abi3-manylinux_2_28_x86_64.whl")
    for program in ("_core.abi3.so", "berth", "berth-probe"):
        libraries = shell(f"ldd new/lib/*/site-packages/berth/{program}")
        assert not re.search("jansson.* => /(usr/)?lib", libraries)


@pytest.mark.parametrize("source", ['"git+file://$ROOT"', "berth-*.tar.gz"], ids=["git", "sdist"])
def test_pip_builds(shell, source):
    shell('git clone --quiet "$ROOT" source; python3 -m build --sdist --outdir . source')
    settings = f"--config-settings=cmake.args={QUICKLY} --config-settings=cmake.build-type=None"
    assert_pip_installs(shell, f"{settings} {source}")

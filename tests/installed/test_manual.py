"""The examples, and the code in the manual, against an installed Berth.

A page's C and Fortran programs are built and run, and its Python blocks run as one script. A shell
block runs if it starts with `berth`. A tutorial runs whole and in order, except the one that builds
and installs Berth. A comment "prints: TEXT" promises that output.
"""

import re
import shutil

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from conftest import GFORTRAN, LINK, ROOT

TUTORIALS = sorted(set(ROOT.glob("docs/tutorials/*.md")) - {ROOT / "docs/tutorials/install.md"})
PAGES = [ROOT / "README.md", *sorted(set(ROOT.glob("docs/**/*.md")) - set(TUTORIALS))]
COMPILERS = {"c": "cc -std=c11 -Wall -Wextra -Werror", "f90": f"{GFORTRAN} -std=f2018"}
ELSEWHERE = re.compile("import (cupy|torch|jax)")  # scripts/frameworks-test runs the last two
PYTHON = 'PYTHONPATH="$ROOT/build/package" python3'
CAPTURE = '"$ROOT/tests/installed/capture.json"'

NAMES_IN_FRAGMENTS = """#include <berth/sparse.h>
berth_matrix K;
berth_solver *solver, *ldl, *gmres;
berth_error error;
double *b, *x, *new_diagonal;
"""

ATTRIBUTES = """Device 0 :Stand-in
pageableMemoryAccess : 1
hostNativeAtomicSupported : 0
pageableMemoryAccessUsesHostPageTables : 0
directManagedMemAccessFromHost : 0
concurrentManagedAccess : 1
managedMemory : 1
"""


def blocks_of(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def check_promises(code, output):
    for promised in re.findall(r"prints: (.*?)(?: \*/)?$", code, re.MULTILINE):
        assert promised in output


def programs():
    for page in PAGES:
        for language, suffix, mark in (("c", "c", "int main("), ("fortran", "f90", "end program")):
            for text in blocks_of(page, language):
                if mark in text:
                    yield pytest.param(suffix, text, id=page.name)


def commands_of(page):
    return "".join(text for text in blocks_of(page, "sh") if text.startswith("berth "))


@pytest.fixture(autouse=True)
def files(tmp_path):
    """Those that the manual names."""
    shutil.copy(ROOT / "tests" / "fuzz" / "seeds" / "gguf" / "dense.gguf", tmp_path / "model.gguf")
    laplacian = sp.diags([-1.0, 3, -1], [-1, 0, 1], shape=(30, 30))
    flow = laplacian + sp.eye(30, k=2) / 2
    column = np.ones((30, 1))
    matrices = {
        "kkt": laplacian - sp.diags(np.repeat([0.0, 6], 15)),
        "laplacian": laplacian,
        "L": sp.tril(flow),
        "design": flow.tocsc()[:, :20],
        "new": 1.01 * flow,
        **dict.fromkeys(["A", "flow", "old"], flow),
        **dict.fromkeys(["b", "y", "x0"], column),
    }
    for name, matrix in matrices.items():
        scipy.io.mmwrite(tmp_path / f"{name}.mtx", matrix)
    np.savetxt(tmp_path / "b.txt", column)


@pytest.mark.parametrize(("suffix", "text"), list(programs()))
def test_programs(shell, tmp_path, suffix, text):
    (tmp_path / f"main.{suffix}").write_text(text)
    output = shell(f"{COMPILERS[suffix]} main.{suffix} {LINK}; ./a.out model.gguf")
    assert output
    check_promises(text, output)


def test_fragments_of_c_compile(shell, tmp_path):
    pages = [page for page in PAGES if not page.match("reference/c-*.md")]
    blocks = [text for page in pages for text in blocks_of(page, "c")]
    fragments = [f"{{\n{text}}}" for text in blocks if "int main(" not in text]
    assert fragments
    (tmp_path / "main.c").write_text(
        f"{NAMES_IN_FRAGMENTS} int main(void) {{{''.join(fragments)}}}"
    )
    shell(f"{COMPILERS['c']} main.c {LINK}")


@pytest.mark.parametrize("page", [p for p in PAGES if blocks_of(p, "python")], ids=lambda p: p.name)
def test_python(shell, tmp_path, page):
    blocks = [text for text in blocks_of(page, "python") if not ELSEWHERE.search(text)]
    code = "\n".join(blocks)
    (tmp_path / "page.py").write_text(code)
    check_promises(code, shell(f"{PYTHON} page.py"))


@pytest.mark.parametrize("page", list(filter(commands_of, PAGES)), ids=lambda p: p.name)
def test_commands(shell, page):
    shell("unset LD_LIBRARY_PATH\n" + commands_of(page))  # the stand-in GPU cannot solve


@pytest.mark.parametrize("page", TUTORIALS, ids=lambda p: p.name)
def test_tutorials(shell, tmp_path, page):
    for matrix in tmp_path.glob("*.mtx"):
        matrix.unlink()  # a tutorial makes its own
    for text in blocks_of(page, "c"):
        (tmp_path / "main.c").write_text(text)
        shell(f"{COMPILERS['c']} main.c {LINK}; rm a.out")
    setup = 'export LD_LIBRARY_PATH="$PREFIX/lib"\n'  # and so no stand-in GPU
    code = "\n".join(text for text in blocks_of(page, "python") if not ELSEWHERE.search(text))
    (tmp_path / "page.py").write_text(code)
    check_promises(code, shell(f"{setup}{PYTHON} page.py"))
    assert blocks_of(page, "sh")
    for text in blocks_of(page, "sh"):
        check_promises(text, shell(setup + text))


def test_the_reference_is_current(shell):
    shell('"$ROOT/scripts/api-reference" --check --berth berth')


def test_the_contents_list_every_page():
    listed = re.findall(r"\]\(([\w/-]+\.md)\)", (ROOT / "docs/README.md").read_text())
    pages = {str(page.relative_to(ROOT / "docs")) for page in ROOT.glob("docs/**/*.md")}
    assert set(listed) == pages - {"README.md"}


@pytest.mark.parametrize("suffix", COMPILERS)
def test_unified_memory_examples(shell, suffix):
    shell(f'{COMPILERS[suffix]} "$ROOT/examples/unified.{suffix}" {LINK}')
    assert shell(f"./a.out {CAPTURE}") == ATTRIBUTES


def test_free_memory_example(shell):
    shell(f'cc "$ROOT/examples/free_memory.c" {LINK}')
    assert shell(f"./a.out {CAPTURE}") == "0000:01:00.0: 15358 of 16384 MiB free\n"

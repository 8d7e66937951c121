"""The examples, and the code in the manual, against an installed Berth.

A page's C and Fortran programs are built and run, and its Python blocks run as one script. A shell
block runs if it starts with `berth`; kkt.mtx and b.txt are there for it.
"""

import re

import pytest
from conftest import GFORTRAN, LINK, ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
COMPILERS = {"c": "cc -std=c11 -Wall -Wextra -Werror", "f90": f"{GFORTRAN} -std=f2018"}
CAPTURE = '"$ROOT/tests/installed/capture.json"'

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


def programs():
    for page in PAGES:
        for language, suffix, mark in (("c", "c", "int main("), ("fortran", "f90", "end program")):
            for text in blocks_of(page, language):
                if mark in text:
                    yield pytest.param(suffix, text, id=page.name)


def needs_no_model(text):
    return not re.search(r"\.gguf|berth[ _.]fit", text)


@pytest.mark.parametrize(("suffix", "text"), list(programs()))
def test_programs(shell, tmp_path, suffix, text):
    (tmp_path / f"main.{suffix}").write_text(text)
    shell(f"{COMPILERS[suffix]} main.{suffix} {LINK}")
    if needs_no_model(text):
        output = shell("./a.out")
        for promised in re.findall(r"prints: (.*?)(?: \*/)?$", text, re.MULTILINE):
            assert promised in output


@pytest.mark.parametrize("page", [p for p in PAGES if blocks_of(p, "python")], ids=lambda p: p.name)
def test_python(shell, tmp_path, page):
    blocks = [text for text in blocks_of(page, "python") if "import cupy" not in text]
    (tmp_path / "page.py").write_text("\n".join(filter(needs_no_model, blocks)))
    shell('PYTHONPATH="$ROOT/build/package" python3 page.py')


@pytest.mark.parametrize("page", ["solver.md"])
def test_commands(shell, page):
    blocks = [text for text in blocks_of(ROOT / "docs" / page, "sh") if text.startswith("berth ")]
    assert blocks
    start = 'unset LD_LIBRARY_PATH; "$ROOT/build/make-kkt" 10 > kkt.mtx; seq 300 > b.txt\n'
    shell(start + "".join(blocks))


@pytest.mark.parametrize("suffix", COMPILERS)
def test_unified_memory_examples(shell, suffix):
    shell(f'{COMPILERS[suffix]} "$ROOT/examples/unified.{suffix}" {LINK}')
    assert shell(f"./a.out {CAPTURE}") == ATTRIBUTES


def test_free_memory_example(shell):
    shell(f'cc "$ROOT/examples/free_memory.c" {LINK}')
    assert shell(f"./a.out {CAPTURE}") == "0000:01:00.0: 15358 of 16384 MiB free\n"

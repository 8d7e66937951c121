#!/usr/bin/env python3
"""Fails if the shared libraries break the ABI of a release that tests/compatibility keeps.

It allows new calls, new enumerators, and fields past the old end of a struct that may grow.
It needs libabigail's abidw and abidiff.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build-abi"
RELEASES = ROOT / "tests" / "compatibility"
LIBRARIES = ("berth", "berth-sparse", "berth-conic")

# Only Berth allocates these, so they grow without a size.
OWNED_STRUCTS = ("berth_fit_plan", "berth_fit_usage")

PUBLIC_AND_PORTABLE = """--headers-dir include/berth --drop-private-types --drop-undefined-syms
    --exported-interfaces-only --no-architecture --no-comp-dir-path --no-corpus-path --no-elf-needed
    --no-parameter-names --no-show-locs --short-locs""".split()


def run(*command: str | Path) -> bytes:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout


def build() -> None:
    run("cmake", "-S", ROOT, "-B", BUILD, "-DCMAKE_BUILD_TYPE=Debug", "-DBERTH_CLANG=OFF")
    run("cmake", "--build", BUILD, "-j", str(os.cpu_count()), "--target", *LIBRARIES)


def describe(library: str) -> Element:
    abi = ElementTree.fromstring(run("abidw", *PUBLIC_AND_PORTABLE, BUILD / f"lib{library}.so"))
    for parent in list(abi.iter()):
        parent[:] = [part for part in parent if "berth_private_" not in part.get("name", "")]
    return abi


def may_grow(struct: Element) -> bool:
    first = struct.find("data-member/var-decl")
    return first is not None and (
        first.get("name") == "size" or struct.get("name") in OWNED_STRUCTS
    )


def forget_additions(new: Element, old: Element) -> None:
    """abidiff's own rule for fields at the end would also excuse changes to the earlier ones."""
    sizes = {s.get("name"): s.attrib["size-in-bits"] for s in old.iter("class-decl") if may_grow(s)}
    for struct in new.iter("class-decl"):
        size = sizes.get(struct.get("name"))
        if size and int(struct.get("size-in-bits", 0)) > int(size):
            struct[:] = [f for f in struct if int(f.attrib["layout-offset-in-bits"]) < int(size)]
            struct.set("size-in-bits", size)

    known = {enumerator.get("name") for enumerator in old.iter("enumerator")}
    for enum in new.iter("enum-decl"):
        enum[:] = [part for part in enum if part.tag != "enumerator" or part.get("name") in known]


def is_compatible(library: str, kept: Path) -> bool:
    abi = describe(library)
    forget_additions(abi, ElementTree.parse(kept).getroot())
    current = BUILD / kept.name
    ElementTree.ElementTree(abi).write(current)
    # A renamed field is "harmless" to a binary, but not to its source.
    compared = subprocess.run(["abidiff", "--harmless", "--no-added-syms", kept, current])
    print(f"lib{library} {'BREAKS' if compared.returncode else 'keeps'} {kept.parent.name}'s ABI")
    return compared.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", metavar="VERSION", help="keep the present ABI as a release's")
    version = parser.parse_args().record
    build()
    if version:
        (RELEASES / version).mkdir(exist_ok=True)
        for library in LIBRARIES:
            ElementTree.ElementTree(describe(library)).write(RELEASES / version / f"{library}.abi")
        return 0
    releases = sorted(RELEASES.glob("[0-9]*"))
    results = [is_compatible(kept.stem, kept) for each in releases for kept in each.glob("*.abi")]
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())

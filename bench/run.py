#!/usr/bin/env python3
"""Lists the benchmarks, or runs one: bench/run.py [NAME [ARGUMENTS]]."""

import ast
import os
import sys
from pathlib import Path

from harness import BUILD

HERE = Path(__file__).resolve()

# These are programs too, but only serve the benchmarks.
TOOLS = {HERE.stem, "chart", "cudss", "generate"}


def benchmarks() -> dict[str, tuple[list[str], str]]:
    """Each one's command, and the first sentence of its description."""
    found = {}
    for path in [*HERE.parent.glob("*.py"), *HERE.parent.glob("*.c")]:
        text = path.read_text()
        if path.suffix == ".c":
            command = [str(BUILD / f"bench-{path.stem}")]
            about = text[2 : text.index("*/")].replace("\n *", "\n")
        elif '"__main__"' in text and path.stem not in TOOLS:
            command = [sys.executable, str(path)]
            about = ast.get_docstring(ast.parse(text)) or ""
        else:
            continue
        found[path.stem] = command, " ".join(about.split()).split(". ")[0].rstrip(".") + "."
    return dict(sorted(found.items()))


def main(arguments: list[str]) -> None:
    known = benchmarks()
    if not arguments or arguments[0] in ("-h", "--help"):
        print(__doc__, "", *(f"{name:16}{about}" for name, (_, about) in known.items()), sep="\n")
        return
    if arguments[0] not in known:
        sys.exit(f"There is no benchmark {arguments[0]!r}. With no name, this lists them.")
    command = known[arguments[0]][0] + arguments[1:]
    if not Path(command[0]).exists():
        sys.exit(f"{command[0]} is missing. `make test` builds it.")
    os.execv(command[0], command)


if __name__ == "__main__":
    main(sys.argv[1:])

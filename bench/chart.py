#!/usr/bin/env python3
"""Draws how many times as fast as cuDSS Berth is, as SVG, from the file of `race.py --save`."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

from harness import Report
from sets import GPU_SET

COLOURS = {"refactor": "#1f6fb2", "solve": "#e08a1e"}
LEFT, TOP, WIDTH, ROW, BAR = 130, 50, 520, 28, 10


def text(x: float, y: float, words: str, anchor: str = "start", size: int = 13) -> str:
    return f'<text x="{x:.0f}" y="{y}" text-anchor="{anchor}" font-size="{size}">{words}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y}" width="{width:.0f}" height="{height}" fill="{colour}"/>'


def shapes(own: Report, theirs: Report, peer: str) -> Iterator[str]:
    gains = {
        (name, phase): theirs[name]["ms"][phase] / own[name]["ms"][phase]
        for name in GPU_SET
        for phase in COLOURS
    }
    scale = WIDTH / max(gains.values())
    yield text(LEFT, 22, f"Times as fast as {peer}. The line is a tie.")
    for turn, (phase, colour) in enumerate(COLOURS.items()):
        yield box(LEFT + 90 * turn, 31, BAR, BAR, colour)
        yield text(LEFT + 90 * turn + 15, 41, phase)
        for row, name in enumerate(GPU_SET):
            y, gain = TOP + ROW * row + (BAR + 1) * turn, gains[name, phase]
            yield box(LEFT, y, gain * scale, BAR, colour)
            yield text(LEFT + gain * scale + 4, y + 9, f"{gain:.1f}", size=10)
    for row, name in enumerate(GPU_SET):
        yield text(LEFT - 8, TOP + ROW * row + 15, name, "end")
    yield box(LEFT + scale, TOP - 3, 1, ROW * len(GPU_SET), "black")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--peer", default="cuDSS 1.0.0")
    args = parser.parse_args()
    results = json.loads(args.results.read_text())
    width, height = LEFT + WIDTH + 50, TOP + ROW * len(GPU_SET) + 10
    size = f'width="{width}" height="{height}"'
    print(f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif">')
    print(box(0, 0, width, height, "white"))
    print(*shapes(results["Berth"], results[args.peer], args.peer), "</svg>", sep="\n")


if __name__ == "__main__":
    main()

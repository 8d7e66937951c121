"""Shapes that played no part in writing the formulas."""

from collections.abc import Callable

from make_gguf import Model

SHAPES: dict[str, Callable[[], Model]] = {}

"""Model shapes beyond the corpus's, for its generator."""

from collections.abc import Callable

from make_gguf import Model

SHAPES: dict[str, Callable[[], Model]] = {}

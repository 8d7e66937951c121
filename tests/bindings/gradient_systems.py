"""The small systems on which PyTorch's and JAX's gradients are checked."""

import re
from pathlib import Path

import numpy as np
import scipy.sparse as sp

N = 7
KINDS = [
    "definite",
    "indefinite",
    "general",
    "triangular",
    "hermitian",
    "complex-symmetric",
    "complex-general",
]


def system(kind, seed=3):
    """A COO matrix and two right-hand sides."""
    rng = np.random.default_rng(seed)
    is_complex = kind.startswith("complex") or kind == "hermitian"

    def normal(*shape):
        return rng.standard_normal(shape) + (1j * rng.standard_normal(shape) if is_complex else 0)

    pattern = np.random.default_rng(1).random((N, N)) < 0.35
    dense = normal(N, N) * pattern
    diagonal = np.diag(np.where(np.arange(N) < 3 * (kind == "indefinite"), -8.0, 8.0))
    if kind == "triangular":
        dense = np.tril(dense)
    elif not kind.endswith("general"):
        dense = dense + (dense.conj().T if kind == "hermitian" else dense.T)
    return sp.coo_array(dense + diagonal), normal(N, 2)


def run_example(framework):
    page = (Path(__file__).resolve().parents[2] / "docs/guides/gradients.md").read_text()
    blocks = re.findall(r"(?ms)^```python\n(.*?)^```", page)
    (example,) = (block for block in blocks if f"import {framework}" in block)
    exec(example, {})  # noqa: S102

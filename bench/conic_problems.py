"""Cone programs of any size, in SCS's form. A name is a kind and about how many unknowns its KKT
matrix has, such as mpc-1e6. Random data is seeded."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse as sp
from generate import SEED, Sparse, Vector, identity, laplacian, random_rows, zeros


@dataclass
class Problem:
    """Minimise x'Px / 2 + c'x subject to Ax + s = b, with s in the cone. P is an upper triangle."""

    p: Sparse
    a: Sparse
    b: Vector
    c: Vector
    cone: dict[str, Any]

    def data(self) -> dict[str, Any]:
        return {"P": self.p, "A": self.a, "b": self.b, "c": self.c}


def problem(cost: Vector, c: Vector, rows: list[tuple[Sparse, Any]], **cone: Any) -> Problem:
    """P is diag(cost). Each block of rows comes with its part of b."""
    a = sp.vstack([sp.csr_array(block) for block, _ in rows], format="csr").tocsc()
    a.eliminate_zeros()
    a.indices, a.indptr = a.indices.astype(np.int32), a.indptr.astype(np.int32)
    b = np.concatenate([np.broadcast_to(part, block.shape[0]) for block, part in rows])
    return Problem(sp.diags_array(cost, format="csc"), a, b.astype(float), c, cone)


def beside(*blocks: Sparse) -> Sparse:
    return sp.hstack([sp.csr_array(block) for block in blocks], format="csr")


def control(size: float) -> Problem:
    """Minimise |y - target|^2 + 1e-4 |u|^2 subject to -laplace(y) = u and |u| <= 10, on the unit
    square."""
    side = round((size / 5) ** 0.5)
    points = side**2
    wave = np.sin(np.pi * np.arange(1, side + 1) / (side + 1))
    target = np.outer(wave, wave**3).ravel()
    state = beside(laplacian(side, 2) * (side + 1) ** 2, -identity(points))
    inputs = beside(zeros(points, points), identity(points))
    rows = [(state, 0), (inputs, 10), (-inputs, 10)]
    c = np.concatenate([-target, np.zeros(points)])
    return problem(np.repeat([1, 1e-4], points), c, rows, z=points, l=2 * points)


def mpc(size: float, states: int = 12, inputs: int = 4) -> Problem:
    """Rejecting a known disturbance, with a box on every variable. Stage t holds (u[t], x[t+1])."""
    rng = np.random.default_rng(SEED)
    horizon = round(size / (3 * states + 2 * inputs))
    a = np.eye(states) + 0.1 * rng.standard_normal((states, states))
    a *= 0.99 / np.abs(np.linalg.eigvals(a)).max()
    b = rng.standard_normal((states, inputs))
    dynamics = sp.kron(identity(horizon), sp.csr_array(np.hstack([b, -np.eye(states)])), "csr")
    dynamics += sp.kron(sp.eye_array(horizon, k=-1), sp.csr_array(np.hstack([0 * b, a])), "csr")
    cost = np.tile(np.concatenate([np.full(inputs, 0.1), rng.uniform(0, 10, states)]), horizon)
    limit = np.tile(np.repeat([0.1, 10.0], [inputs, states]), horizon)
    disturbance = 0.2 * rng.standard_normal(states * horizon)
    rows = [(dynamics, disturbance), (zeros(1, cost.size), 1), (-identity(cost.size), 0)]
    return problem(cost, 0 * cost, rows, z=states * horizon, bl=-limit, bu=limit)


def total_variation(size: float) -> Problem:
    """Denoising an image of tiles: minimise |x - image|^2 / 2 + sum |gradient x| / 4."""
    rng = np.random.default_rng(SEED)
    side = 10 * round((size / 5) ** 0.5 / 10)
    pixels = side**2
    image = np.kron(rng.standard_normal((10, 10)), np.ones((side // 10, side // 10))).ravel()
    image += 0.3 * rng.standard_normal(pixels)
    step = sp.diags_array([np.append(-np.ones(side - 1), 0), np.ones(side - 1)], offsets=[0, 1])
    differences = sp.vstack([sp.kron(step, identity(side)), sp.kron(identity(side), step)])
    stacked = sp.block_array([[None, -identity(pixels)], [differences, None]], format="csr")
    by_pixel = stacked[np.arange(3 * pixels).reshape(3, pixels).T.ravel()]
    c = np.concatenate([-image, np.full(pixels, 0.25)])
    return problem(np.repeat([1.0, 0.0], pixels), c, [(by_pixel, 0)], q=np.full(pixels, 3))


def samples_of(rng: np.random.Generator, samples: int) -> tuple[Sparse, Vector]:
    """Sparse features, of which three are dense, and a noisy response to a tenth of them."""
    features = round(4 * samples**0.5)
    data = random_rows(rng, samples, features, per_row=10, dense_cols=3)
    truth = rng.standard_normal(features) * (rng.random(features) < 0.1)
    return data, data @ truth + rng.standard_normal(samples)


def one_norm(features: int, others: int) -> Sparse:
    """-t <= x <= t, over (x, t, the other variables)."""
    eye = identity(features)
    return beside(sp.block_array([[eye, -eye], [-eye, -eye]]), zeros(2 * features, others))


def lasso(size: float) -> Problem:
    """Over (x, t, y), minimise y'y / 2 + lambda 1't subject to y = D x - response."""
    samples = round(size / 2)
    data, response = samples_of(np.random.default_rng(SEED), samples)
    features = data.shape[1]
    weight = np.quantile(abs(data.T @ response), 0.8)
    fit = beside(data, zeros(samples, features), -identity(samples))
    counts = [features, features, samples]
    rows = [(fit, response), (one_norm(features, samples), 0)]
    cost, c = np.repeat([0.0, 0, 1], counts), np.repeat([0, weight, 0], counts)
    return problem(cost, c, rows, z=samples, l=2 * features)


def portfolio(size: float) -> Problem:
    """Over (x, y), minimise x'Dx + y'y - mu'x subject to y = F'x, 1'x = assets / 100, x >= 0."""
    rng = np.random.default_rng(SEED)
    assets = round(size / 2)
    factors = round(assets**0.5)
    loadings = random_rows(rng, assets, factors, per_row=8, dense_cols=4)
    cost = 2 * np.concatenate([rng.uniform(0.1, 1, assets), np.ones(factors)])
    c = np.concatenate([-rng.standard_normal(assets), np.zeros(factors)])
    rows = [
        (beside(loadings.T, -identity(factors)), 0),
        (beside(np.ones((1, assets)), zeros(1, factors)), assets / 100),
        (beside(-identity(assets), zeros(assets, factors)), 0),
    ]
    return problem(cost, c, rows, z=factors + 1, l=assets)


def logistic(size: float) -> Problem:
    """Over (x, t, loss, u, v), minimise 1'loss + 1't subject to u + v <= 1, u >= exp(-loss) and
    v >= exp(-margin - loss)."""
    samples = round(size / 10)
    data, response = samples_of(np.random.default_rng(SEED), samples)
    features = data.shape[1]
    margins = beside(sp.diags_array(np.sign(response)) @ data, zeros(samples, features))
    eye, none = identity(samples), zeros(samples, samples)
    stacked = sp.block_array(
        [
            [None, eye, None, None],
            [None, none, None, None],
            [None, None, -eye, None],
            [margins, eye, None, None],
            [None, none, None, None],
            [None, None, None, -eye],
        ],
        format="csr",
    )
    by_sample = stacked[np.arange(6 * samples).reshape(6, samples).T.ravel()]
    rows = [
        (one_norm(features, 3 * samples), 0),
        (beside(zeros(samples, 2 * features + samples), eye, eye), 1),
        (by_sample, np.tile([0, 1, 0], 2 * samples)),
    ]
    c = np.repeat([0.0, 1, 0], [features, features + samples, 2 * samples])
    return problem(0 * c, c, rows, l=2 * features + samples, ep=2 * samples)


KINDS: dict[str, Callable[[float], Problem]] = {
    "control": control,
    "mpc": mpc,
    "tv": total_variation,
    "lasso": lasso,
    "portfolio": portfolio,
    "logistic": logistic,
}


def maros_meszaros(path: Path) -> Problem:
    """A MATLAB file with P, q, A, l and u, as the OSQP benchmarks keep that collection."""
    file = scipy.io.loadmat(path)
    c, lower, upper = (file[name].ravel().astype(float) for name in "qlu")
    a = sp.csr_array(file["A"], dtype=float)
    is_equal = lower == upper
    above, below = ~is_equal & (upper < 9e19), ~is_equal & (lower > -9e19)
    rows = [(a[is_equal], upper[is_equal]), (a[above], upper[above]), (-a[below], -lower[below])]
    result = problem(c, c, rows, z=int(is_equal.sum()), l=int(above.sum() + below.sum()))
    result.p = sp.triu(sp.csc_array(file["P"], dtype=float), format="csc")
    return result


def load(name: str) -> Problem:
    if name.endswith(".mat"):
        return maros_meszaros(Path(name))
    kind, size = name.split("-")
    return KINDS[kind](float(size))

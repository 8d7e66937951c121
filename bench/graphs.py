"""Systems from estimation and optimisation, with about n unknowns in their applications' order."""

import numpy as np
import scipy.sparse as sp
from meshes import Array, Sparse, assemble, components
from scipy.spatial import Delaunay, KDTree

DAMPING = 1e-3


def normal_equations(rng: np.random.Generator, unknowns: Array, residuals: int) -> Sparse:
    """Levenberg-Marquardt's matrix, where each row of unknowns has so many Gaussian residuals."""
    blocks = rng.standard_normal((len(unknowns), residuals, unknowns.shape[1]))
    rows = components(np.arange(len(unknowns))[:, None], residuals)
    jacobian = assemble(rows, unknowns, blocks)
    return jacobian.T @ jacobian + DAMPING * sp.eye_array(jacobian.shape[1])


def saddle(hessian: Array, constraints: Sparse, regularisation: float = 0) -> Sparse:
    corner = -regularisation * sp.eye_array(constraints.shape[0]) if regularisation else None
    return sp.block_array([[sp.diags_array(hessian), constraints.T], [constraints, corner]])


def incidence(arcs: Array) -> Sparse:
    """Nodes by arcs."""
    signs = np.broadcast_to([[1.0], [-1.0]], (len(arcs), 2, 1))
    return assemble(arcs, np.arange(len(arcs))[:, None], signs)


def shifted_laplacian(arcs: Array) -> Sparse:
    signs = incidence(arcs)
    return signs @ signs.T + DAMPING * sp.eye_array(signs.shape[0])


def bundle(rng: np.random.Generator, n: int) -> Sparse:
    """Cameras of 9 unknowns on a closed path, and then points of 3 that nearby cameras see."""
    cameras = max(n // 400, 4)
    points = (n - 9 * cameras) // 3
    point = np.repeat(np.arange(points), 1 + rng.geometric(0.4, points))
    camera = (rng.integers(cameras, size=points)[point] + rng.geometric(0.1, point.size)) % cameras
    unknowns = [components(camera[:, None], 9), 9 * cameras + components(point[:, None], 3)]
    return normal_equations(rng, np.hstack(unknowns), residuals=2)


def pose_graph(rng: np.random.Generator, n: int) -> Sparse:
    """Poses of 6 unknowns in time order, with loop closures where a robot crosses its own path."""
    poses = n // 6
    heading = np.cumsum(0.3 * rng.standard_normal(poses))
    side = np.sqrt(poses)
    walk = np.cumsum(np.stack([np.cos(heading), np.sin(heading)], axis=1), axis=0)
    between_walls = abs(walk % (2 * side) - side)
    near = KDTree(between_walls).query_pairs(0.6, output_type="ndarray")
    odometry = np.arange(poses - 1)[:, None] + [0, 1]
    edges = np.vstack([odometry, near[near[:, 1] - near[:, 0] > 10]])
    return normal_equations(rng, components(edges, 6), residuals=6)


def scenario_tree(rng: np.random.Generator, n: int) -> Sparse:
    """Stochastic control on a ternary tree, stage by stage: all variables, then all dynamics.

    A node has 8 states and 3 inputs, and its cost is weighted by its probability.
    """
    states, width = 8, 11
    nodes = np.arange(n // (states + width))
    stages = np.floor(np.log(2 * nodes + 1.5) / np.log(3))
    cost = np.repeat(3.0**-stages, width) * rng.uniform(0.1, 10, width * nodes.size)
    parents = components((nodes[1:, None] - 1) // 3, width)
    dynamics = rng.standard_normal((nodes.size - 1, states, width)) / np.sqrt(width)
    inherited = assemble(components(nodes[1:, None], states), parents, dynamics)
    inherited.resize(states * nodes.size, cost.size)
    own = sp.kron(sp.eye_array(nodes.size), sp.eye_array(states, width), format="csr")
    return saddle(cost, inherited - own)


def network_flow(rng: np.random.Generator, n: int) -> Sparse:
    """Quadratic-cost flow on roads and a few long links: arcs, then the balances but one."""
    nodes = n // 4
    triangles = Delaunay(rng.random((nodes, 2))).simplices
    sides = np.sort(triangles[:, [[0, 1], [1, 2], [2, 0]]].reshape(-1, 2), axis=1)
    links = rng.choice(nodes, (nodes // 500, 2), replace=False)
    arcs = np.vstack([np.unique(sides, axis=0), links])
    return saddle(10 ** rng.uniform(-2, 2, len(arcs)), incidence(arcs)[:-1])


def barrier(rng: np.random.Generator, n: int) -> Sparse:
    """A late interior-point iteration of a staircase LP with five linking rows.

    The barrier's diagonal is near 1e-8 for basic variables, and near 1e8 for the others.
    """
    rows = n // 3
    cols = 2 * rows
    reach = rng.integers(-150, 150, (rows, 4))
    own = 2 * np.arange(rows)[:, None]
    used = np.hstack([own, own + 1, abs(cols - 1 - abs(cols - 1 - own - reach)) % cols])
    local = assemble(np.arange(rows)[:, None], used, rng.standard_normal((rows, 1, 6)))
    linking = (rng.random((5, cols)) < 0.02) * rng.standard_normal((5, cols))
    exponents = rng.choice([-8, 8], cols) + rng.standard_normal(cols)
    return saddle(10**exponents, sp.vstack([local, sp.csr_array(linking)]), regularisation=1e-8)


def power_law(rng: np.random.Generator, n: int) -> Sparse:
    """The shifted Laplacian of a graph in order of arrival, whose early nodes have become hubs."""
    late = np.concatenate([np.arange(1, n), rng.integers(1, n, n // 10)])
    early = (late * rng.random(late.size) ** 4).astype(np.int64)
    return shifted_laplacian(np.stack([late, early], axis=1))


def long_rows(rng: np.random.Generator, n: int) -> Sparse:
    """The shifted Laplacian of a chain with sqrt(n) / 4 hubs, of 8 sqrt(n) neighbours each.

    That is the slow case for minimum degree, which sets a row aside from 10 sqrt(n) entries on.
    """
    hubs, length = int(np.sqrt(n) / 4), int(8 * np.sqrt(n))
    chain = np.arange(hubs, n - 1)[:, None] + [0, 1]
    ends = np.concatenate([hubs + rng.choice(n - hubs, length, replace=False) for _ in range(hubs)])
    spokes = np.stack([np.repeat(np.arange(hubs), length), ends], axis=1)
    return shifted_laplacian(np.vstack([chain, spokes]))

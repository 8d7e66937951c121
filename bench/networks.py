"""Jacobians of electrical networks, with about n unknowns."""

import numpy as np
import scipy.sparse as sp
from meshes import Array, Sparse
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import Delaunay

CELLS_PER_RAIL = 2000


def stamps(
    n: int, nodes: tuple[Array, Array], controls: tuple[Array, Array], gain: Array
) -> Sparse:
    """Currents between two nodes, by the voltage between two others. Node n is the ground."""
    rows = np.concatenate([nodes[0], nodes[0], nodes[1], nodes[1]])
    cols = np.concatenate([controls[0], controls[1], controls[0], controls[1]])
    values = np.concatenate([gain, -gain, -gain, gain])
    return sp.coo_array((values, (rows, cols)), shape=(n + 1, n + 1)).tocsr()[:n, :n]


def circuit(rng: np.random.Generator, n: int, transient: bool) -> Sparse:
    """Modified nodal analysis of CMOS gates, each with a stacked node, an output and a wire.

    Inputs come from nearby earlier gates, and a few from later ones. At an operating point no
    current enters a transistor's gate, so the matrix is reducible. A transient step adds its
    capacitance. Each supply rail hangs on a voltage source, whose row has a zero on the diagonal.
    """
    cells = n // 3
    rails = -(-cells // CELLS_PER_RAIL)
    size = 3 * cells + rails
    cell = np.arange(cells)
    stacked, output, wire = 3 * cell, 3 * cell + 1, 3 * cell + 2
    rail, ground = 3 * cells + cell // CELLS_PER_RAIL, np.full(cells, size)

    def conductances(a: Array, b: Array, low: float, high: float) -> Sparse:
        return stamps(size, (a, b), (a, b), 10 ** rng.uniform(low, high, cells))

    def driver() -> Array:
        reach = np.ceil(rng.pareto(1.5, cells) * 4).astype(np.int64)
        return wire[np.clip(cell - np.where(rng.random(cells) < 0.05, -reach, reach), 0, cells - 1)]

    first, second = driver(), driver()
    nodal = conductances(output, wire, -3, -2)
    for drain, gate, source in [
        (stacked, first, ground),
        (output, second, stacked),
        (output, first, rail),
        (output, second, rail),
    ]:
        nodal += conductances(drain, source, -5, -4)
        nodal += stamps(size, (drain, source), (gate, source), 10 ** rng.uniform(-8, -4.5, cells))
        if transient:
            nodal += conductances(gate, drain, -6, -5)
    sources = sp.eye_array(rails, size, k=3 * cells)
    return sp.block_array([[nodal, sources.T], [sources, None]])


def power_flow(rng: np.random.Generator, n: int) -> Sparse:
    """Newton's matrix in polar form, for a planar grid with 1.3 lines for each bus.

    One bus in seven holds its voltage, and so has only an angle. The first has neither.
    """
    buses = round(n * 7 / 13)
    places = rng.random((buses, 2))
    starts, neighbours = Delaunay(places).vertex_neighbor_vertices
    near = sp.triu(sp.csr_array((np.ones(len(neighbours)), neighbours, starts))).tocoo()
    near.data = np.linalg.norm(places[near.row] - places[near.col], axis=1)
    tree = minimum_spanning_tree(near).tocoo()
    extra = rng.random(near.nnz) < 0.15
    ends = np.r_[tree.row, near.row[extra]], np.r_[tree.col, near.col[extra]]
    reactance = 10 ** rng.uniform(-3, -1, len(ends[0]))
    admittance = stamps(
        buses, ends, ends, 1 / (reactance * (rng.uniform(0.1, 0.4, len(reactance)) + 1j))
    )

    angle = 0.3 * np.sin(6 * places).sum(axis=1) + rng.normal(0, 0.005, buses)
    phase = sp.diags_array(np.exp(1j * angle))
    voltage = phase * (1 + 0.03 * np.cos(5 * places[:, 0]))
    current = sp.diags_array(admittance @ voltage.diagonal())
    by_angle = (1j * voltage @ (current - admittance @ voltage).conj()).tocsr()
    by_size = (voltage @ (admittance @ phase).conj() + current.conj() @ phase).tocsr()
    free = np.arange(1, buses)
    loads = free[free % 7 != 0]
    return sp.block_array(
        [
            [by_angle[free][:, free].real, by_size[free][:, loads].real],
            [by_angle[loads][:, free].imag, by_size[loads][:, loads].imag],
        ]
    )

"""Finite elements on unstructured meshes of the unit square and cube, with about n unknowns.

The nodes are Delaunay's, graded towards a corner. They are numbered as a mesher inserted them,
which is at random, or by reverse Cuthill-McKee, as many codes renumber them.
"""

import math
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.spatial import Delaunay

Array = NDArray[Any]
Sparse = Any

# Steel's, for a Young's modulus of 1.
LAME, SHEAR = 0.577, 0.385
SLIVER = 1e-3


def assemble(rows: Array, cols: Array, blocks: Array) -> Sparse:
    """Sums blocks[e], whose rows and columns are the unknowns rows[e] and cols[e]."""
    row = np.broadcast_to(rows.astype(np.int32)[:, :, None], blocks.shape).ravel()
    col = np.broadcast_to(cols.astype(np.int32)[:, None, :], blocks.shape).ravel()
    return sp.csr_array((blocks.ravel(), (row, col)))


def components(nodes: Array, width: int) -> Array:
    """The unknowns of each row of nodes, where a node has `width` in a row."""
    return np.asarray(width * nodes[:, :, None] + np.arange(width)).reshape(len(nodes), -1)


class Mesh:
    """The gradients are those of each cell's barycentric coordinates."""

    def __init__(self, rng: np.random.Generator, nodes: int, dims: int, banded: bool) -> None:
        points = rng.random((nodes, dims)) ** 1.5
        cells = Delaunay(points).simplices
        edges = points[cells[:, 1:]] - points[cells[:, :1]]
        volumes = abs(np.linalg.det(edges)) / math.factorial(dims)
        # A mesher would remove the flattest tetrahedra too.
        kept = volumes > (SLIVER * abs(edges).max(axis=(1, 2)) ** dims if dims == 3 else 0)
        used, numbers = np.unique(cells[kept], return_inverse=True)
        self.points, self.cells = points[used], numbers.reshape(-1, dims + 1)
        self.volumes = volumes[kept]
        inverse = np.linalg.inv(edges[kept]).transpose(0, 2, 1)
        self.gradients = np.concatenate([-inverse.sum(axis=1, keepdims=True), inverse], axis=1)
        if banded:
            order = reverse_cuthill_mckee(self.matrix(self.diffusion()), symmetric_mode=True)
            self.points, self.cells = self.points[order], np.argsort(order)[self.cells]

    def matrix(self, blocks: Array) -> Sparse:
        return assemble(self.cells, self.cells, blocks * self.volumes[:, None, None])

    def diffusion(self) -> Array:
        return np.asarray(self.gradients @ self.gradients.transpose(0, 2, 1))

    def lumped_mass(self, width: int = 1) -> Sparse:
        corners = self.cells.shape[1]
        masses = np.bincount(self.cells.ravel(), np.repeat(self.volumes / corners, corners))
        return sp.diags_array(np.repeat(masses, width))


def heat(rng: np.random.Generator, n: int, dims: int) -> Sparse:
    """An implicit step of the heat equation, with conductivities from 1 to 100."""
    mesh = Mesh(rng, n, dims, banded=False)
    conductivity = 10 ** rng.uniform(0, 2, (len(mesh.cells), 1, 1))
    return mesh.matrix(conductivity * mesh.diffusion()) + 100 * mesh.lumped_mass()


def elasticity(rng: np.random.Generator, n: int, dims: int) -> Sparse:
    """An implicit step of linear elastodynamics. A node's displacements are adjacent."""
    mesh = Mesh(rng, n // dims, dims, banded=True)
    g = mesh.gradients * np.sqrt(mesh.volumes)[:, None, None]
    blocks = np.einsum("eai,ebj->eaibj", LAME * g, g)
    blocks += np.einsum("eaj,ebi->eaibj", SHEAR * g, g)
    blocks += np.einsum("eab,ij->eaibj", g @ g.transpose(0, 2, 1), SHEAR * np.eye(dims))
    unknowns = components(mesh.cells, dims)
    size = unknowns.shape[1]
    return assemble(unknowns, unknowns, blocks.reshape(-1, size, size)) + mesh.lumped_mass(dims)


def transport(rng: np.random.Generator, n: int, dims: int) -> Sparse:
    """Convection-diffusion in a vortex, with streamline diffusion and cell Peclet numbers to 10."""
    mesh = Mesh(rng, n, dims, banded=False)
    centres = mesh.points[mesh.cells].mean(axis=1) - 0.5
    wind = np.stack([-centres[:, 1], centres[:, 0], centres[:, 0] / 2][:dims], axis=1)
    along = np.einsum("eai,ei->ea", mesh.gradients, wind)
    h = n ** (-1 / dims)
    blocks = (1 / (dims + 1) + h * along[:, :, None]) * along[:, None, :]
    return mesh.matrix(blocks + h / 20 * mesh.diffusion()) + mesh.lumped_mass()


def stokes(rng: np.random.Generator, n: int) -> Sparse:
    """Crouzeix-Raviart velocities, and then a pressure for each triangle, whose block is zero.

    The left half of the boundary is a wall. The rest is open, so the divergence has full rank.
    """
    mesh = Mesh(rng, n // 8, 2, banded=True)
    ends = np.sort(mesh.cells[:, [[1, 2], [2, 0], [0, 1]]], axis=2).reshape(-1, 2)
    _, first, numbers, uses = np.unique(
        ends @ [len(mesh.points), 1], return_index=True, return_inverse=True, return_counts=True
    )
    edges = numbers.reshape(-1, 3)
    free = np.repeat((uses == 2) | (mesh.points[ends[first], 0].mean(axis=1) > 0.5), 2)
    volumes = mesh.volumes[:, None, None]
    viscous = sp.kron(assemble(edges, edges, 4 * volumes * mesh.diffusion()), np.eye(2), "csr")
    viscous.eliminate_zeros()
    fluxes = (2 * volumes * mesh.gradients).reshape(-1, 1, 6)
    divergence = assemble(np.arange(len(edges))[:, None], components(edges, 2), fluxes)[:, free]
    return sp.block_array([[viscous[free][:, free], divergence.T], [divergence, None]])

"""The response of a damped membrane to a point force, at many frequencies.

The matrix K - ω²(1 + iη)I is complex symmetric, and only its diagonal changes with ω. So it is
analysed once, and each frequency costs one factorisation and one solve.
"""

import berth
import numpy as np
import scipy.sparse as sp

SIDE, DAMPING = 60, 0.02

line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (SIDE, SIDE)) * (SIDE + 1) ** 2
K = sp.csc_array(sp.kronsum(line, line))
centre = SIDE // 2 * (SIDE + 1)
force = np.zeros(SIDE * SIDE)
force[centre] = 1

solver = berth.Solver(K, kind="symmetric", dtype=complex, expected_factorisations=61)
frequencies = np.linspace(3, 6, 61)
responses = []
for omega in frequencies:
    solver.update_diagonal(K.diagonal() - omega**2 * (1 + 1j * DAMPING))
    responses.append(abs(solver.solve(force)[centre]))

resonance = frequencies[np.argmax(responses)]
print(f"the resonance is at {resonance:.2f}; a unit square's lowest is {np.pi * 2**0.5:.2f}")

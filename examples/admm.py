"""ADMM for the closest rising sequence to a target, as in admm.c."""

import berth
import numpy as np
import scipy.sparse as sp

n = 2000
index = np.arange(n)
target = index // 4 + 1.5 - index % 4  # falls inside each block of four: the answer is index // 4
A = sp.eye(n - 1, n, 1) - sp.eye(n - 1, n)
rho = 0.01

solver = berth.Solver(sp.bmat([[sp.eye(n), A.T], [A, -sp.eye(n - 1) / rho]]), expected_solves=500)
z, y = np.zeros(n - 1), np.zeros(n - 1)
for iteration in range(1, 5000):
    x = solver.solve(np.concatenate([target, z - y / rho]))[:n]
    rise = np.diff(x)
    allowed = np.maximum(rise + y / rho, 0)
    primal, dual = abs(rise - allowed).max(), rho * abs(allowed - z).max()
    y, z = y + rho * (rise - allowed), allowed
    if max(primal, dual) < 1e-9:
        break
    if iteration % 25 == 0 and max(primal, dual) > 10 * min(primal, dual):
        rho *= 5 if primal > dual else 0.2
        solver.update_diagonal(np.repeat([1, -1 / rho], [n, n - 1]))

distance = abs(x - index // 4).max()
print(f"{iteration} solves on {solver.statistics.device}, {distance:.0e} from the answer")
raise SystemExit(0 if distance < 1e-6 else 1)

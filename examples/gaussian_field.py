"""A Gaussian Markov random field on a grid: its likelihood, samples and marginal variances."""

import berth
import numpy as np
import scipy.sparse as sp

side, true_kappa = 60, 0.3
n = side * side
line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (side, side))
laplacian = sp.kronsum(line, line, format="csc")


def precision(kappa: float) -> sp.csc_array:
    """Of a Matérn field whose correlation falls over about 1 / kappa cells."""
    root = kappa**2 * sp.eye(n) + laplacian
    return sp.csc_array(root @ root)


# With Q = G Gᵀ, G⁻ᵀ turns white noise into samples whose covariance is Q⁻¹.
solver = berth.Solver(precision(true_kappa))
samples = solver.solve_half(np.random.default_rng(1).normal(size=(n, 200)), transpose=True)
variances = solver.inverse_diagonal()
ratio = (samples.var(axis=1) / variances).mean()
print(f"the samples' variances are {ratio:.3f} of the marginal ones")


def log_likelihood(kappa: float) -> float:
    Q, x = precision(kappa), samples[:, :10]
    solver.update(Q)
    each = solver.slogdet().logabsdet - n * np.log(2 * np.pi) - (x * (Q @ x)).sum(axis=0)
    return float(each.sum() / 2)


best = max(np.linspace(0.1, 0.5, 9), key=log_likelihood)
print(f"the likeliest kappa is {best:.2f}, and the true one {true_kappa}")
raise SystemExit(0 if abs(ratio - 1) < 0.05 and abs(best - true_kappa) < 0.01 else 1)

"""The benchmark's matrices, and what is known of them without Berth."""

import re

# Positive and negative eigenvalues, by construction.
INERTIA = {
    "qp-qafiro": (32, 59),
    "qp-qforplan": (421, 582),
    "qp-qship12l": (5427, 6578),
    "qp-cvxqp1-m": (1000, 1500),
    "qp-cvxqp1-l": (10000, 15000),
    "qp-cvxqp3-l": (10000, 17500),
    "qp-cont-050": (2597, 4998),
    "qp-cont-100": (10197, 19998),
    "qp-cont-201": (40397, 80595),
    "qp-cont-200": (40397, 79998),
    "qp-cont-300": (90597, 180895),
    "qp-boyd1": (93261, 93279),
    "qp-boyd2": (93263, 279794),
    "qp-dtoc3": (14999, 10000),
    "qp-aug2dc": (20200, 10000),
    "qp-aug3dc": (3873, 1000),
    "qp-liswet1": (10002, 10000),
    "qp-stcqp2": (4097, 6149),
    "qp-ubh1": (18009, 18015),
    "lp-dfl001": (12230, 18301),
    "lp-pilot87": (4883, 6913),
    "lp-fit2p": (13525, 16525),
    "ipm-qpcboei1": (980, 1355),
    "ipm-cvxqp3-m": (2750, 3000),
    "ipm-stcqp1": (18440, 12291),
    "ipm-liswet1": (10000, 20002),
    "spd-1138-bus": (1138, 0),
    "spd-bcsstk13": (2003, 0),
    "spd-bcsstk16": (4884, 0),
}

GENERATED_INERTIA = {
    "control2d-600": (720_000, 360_000),
    "control2d-1800": (6_480_000, 3_240_000),
    "control3d-40": (128_000, 64_000),
    "mpc-1m": (363_648, 636_384),
    "lasso-200k": (100_000, 100_000),
    "portfolio-300k": (150_000, 150_001),
    "lap3d-60": (216_000, 0),
    "lap3d-100": (1_000_000, 0),
}

# The factor's entries and flops under METIS 5.1.0; for qp-cont-201, cuDSS's entries alone.
GPU_SET = {
    "qp-cont-201": (3.79e6, 0.0),
    "qp-cont-300": (9.14e6, 2.50e9),
    "qp-boyd1": (8.39e5, 5.04e6),
    "qp-boyd2": (1.08e6, 3.29e6),
    "qp-cvxqp3-l": (2.21e6, 1.25e9),
    "lp-dfl001": (1.53e6, 8.59e8),
    "control2d-600": (4.46e7, 2.31e10),
    "control2d-1800": (5.42e8, 7.68e11),
    "control3d-40": (6.35e7, 1.50e11),
    "mpc-1m": (1.54e7, 3.82e8),
    "lasso-200k": (3.43e7, 1.69e11),
    "portfolio-300k": (2.88e6, 3.65e8),
    "lap3d-60": (8.29e7, 2.09e11),
    "lap3d-100": (7.67e8, 5.33e12),
}

CPU_SET = [
    "qp-qship12l",
    "qp-cvxqp3-l",
    "qp-cont-100",
    "qp-cont-300",
    "qp-boyd1",
    "qp-boyd2",
    "qp-aug2dc",
    "qp-liswet1",
    "lp-dfl001",
    "ipm-cvxqp3-m",
    "ipm-stcqp1",
    "spd-bcsstk16",
    "control2d-600",
    "mpc-1m",
    "lap3d-60",
]

# Shapes that the solver was not tuned on, and about how many unknowns each has. NAME-xSCALE, such
# as heat2d-x0.1, has SCALE times as many.
WIDE_SET = {
    "heat2d": 1_000_000,
    "heat3d": 200_000,
    "elasticity2d": 600_000,
    "elasticity3d": 210_000,
    "transport2d": 500_000,
    "transport3d": 200_000,
    "stokes2d": 800_000,
    "bundle": 400_000,
    "pose-graph": 600_000,
    "scenario-tree": 1_000_000,
    "network-flow": 2_000_000,
    "barrier": 300_000,
    "power-law": 300_000,
}

# The shape beside those is for timing the analysis.
SHAPE_SIZES = WIDE_SET | {"long-rows": 300_000}

# These have no inertia. Each of the others is [H A'; A -C] with H positive definite, and either A
# of full rank and C zero, or C positive definite; A may be empty. So it has a positive eigenvalue
# for each positive diagonal entry, and all the rest are negative.
WIDE_UNSYMMETRIC = {"transport2d", "transport3d"}
FEWEST_UNKNOWNS = 200


def wide_form(name: str) -> tuple[str, int] | None:
    """The shape and the size that a name stands for, if it is one of SHAPE_SIZES."""
    found = re.fullmatch(r"(.+?)(?:-x(\d+(?:\.\d+)?))?", name)
    if not found or found[1] not in SHAPE_SIZES:
        return None
    return found[1], max(round(SHAPE_SIZES[found[1]] * float(found[2] or 1)), FEWEST_UNKNOWNS)


def wide_names(scale: float) -> list[str]:
    suffix = "" if scale == 1 else f"-x{scale:f}".rstrip("0").rstrip(".")
    return [shape + suffix for shape in WIDE_SET]

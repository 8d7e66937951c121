/* ADMM for the closest rising sequence to a target t: minimise |x - t|² / 2 with A x >= 0, where
 * row i of A is x[i + 1] - x[i]. Every iteration solves a system with the matrix
 *
 *     K = [ I    Aᵀ       ]
 *         [ A   -I / rho  ],
 *
 * which is analysed once and gets a new diagonal whenever rho changes. */
#include <berth/sparse.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 2000, M = N - 1, SIZE = N + M, MOST_ITERATIONS = 5000, RESCALE_EVERY = 25 };

static berth_error error;
static int starts[SIZE + 1], rows[SIZE + 2 * M];
static double values[SIZE + 2 * M], diagonal[SIZE], v[SIZE], z[M], y[M];

static void check(berth_status status) {
    if (status) {
        fprintf(stderr, "admm: %s\n", error.message);
        exit(EXIT_FAILURE);
    }
}

/* Rises by 1 for each block of four and falls inside it, so the answer is the blocks' means. */
static double target(int i) {
    return floor(i / 4.0) + 1.5 - i % 4;
}

static berth_matrix lower_triangle(double rho) {
    for (int j = 0, k = 0; j < SIZE; starts[++j] = k) {
        rows[k] = j;
        values[k++] = diagonal[j] = j < N ? 1 : -1 / rho;
        for (int i = j > 0 ? j - 1 : 0; i <= j && i < M; i++) {
            rows[k] = N + i;
            values[k++] = i < j ? 1 : -1;
        }
    }
    return (berth_matrix){.rows = SIZE,
                          .cols = SIZE,
                          .layout = BERTH_CSC,
                          .kind = BERTH_SYMMETRIC,
                          .triangle = BERTH_LOWER,
                          .starts = starts,
                          .indices = rows};
}

int main(void) {
    double rho = 0.01;
    berth_matrix K = lower_triangle(rho);
    berth_solver *solver;
    check(berth_analyse(&K, NULL, &solver, &error));
    check(berth_factor(solver, values, &error));

    int solves = 0, rescalings = 0;
    for (double primal = 1, dual = 1; fmax(primal, dual) > 1e-9 && solves < MOST_ITERATIONS;) {
        for (int i = 0; i < SIZE; i++) {
            v[i] = i < N ? target(i) : z[i - N] - y[i - N] / rho;
        }
        check(berth_solve(solver, v, v, 1, &error));

        primal = dual = 0;
        for (int i = 0; i < M; i++) {
            double rise = v[i + 1] - v[i];
            double allowed = fmax(rise + y[i] / rho, 0);
            primal = fmax(primal, fabs(rise - allowed));
            dual = fmax(dual, rho * fabs(allowed - z[i]));
            y[i] += rho * (rise - allowed);
            z[i] = allowed;
        }
        if (++solves % RESCALE_EVERY == 0 && fmax(primal, dual) > 10 * fmin(primal, dual)) {
            rho *= primal > dual ? 5 : 0.2;
            for (int i = N; i < SIZE; i++) {
                diagonal[i] = -1 / rho;
            }
            check(berth_refactor_diagonal(solver, diagonal, &error));
            rescalings++;
        }
    }
    berth_solver_free(solver);

    double distance = 0;
    for (int i = 0; i < N; i++) {
        distance = fmax(distance, fabs(v[i] - floor(i / 4.0)));
    }
    printf("%d solves, %d new diagonals, %.0e from the answer\n", solves, rescalings, distance);
    return distance < 1e-6 ? EXIT_SUCCESS : EXIT_FAILURE;
}

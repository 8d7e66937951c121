/* The input is a Matrix Market file, read as vectors and as a matrix. A small one is solved. */
#include "fuzz/input.h"

#include "base/memory.h"
#include "sparse/matrix/market.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_SOLVED = 64 };

static void solve(const berth_matrix *matrix, berth_scalar type) {
    double b[2 * MOST_SOLVED] = {1, -2, 3};
    double x[2 * MOST_SOLVED];
    berth_options options = {.size = sizeof options, .device = "cpu", .threads = 1, .scalar = type};
    berth_solver *solver;
    if (!berth_analyse(matrix, &options, &solver, NULL) &&
        !berth_factor_as(solver, type, matrix->values, NULL) &&
        !berth_solve_as(solver, NULL, type, b, x, 1, NULL)) {
        for (int64_t i = 0; i < matrix->cols * brt_components(type); i++) {
            if (!isfinite(x[i])) {
                abort();
            }
        }
    }
    berth_solver_free(solver);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    const char *path = file_holding(data, bytes);
    berth_error error;
    brt_vectors vectors;
    if (!brt_read_vectors(path, 3, &vectors, &error)) {
        brt_free(vectors.values);
    }
    berth_matrix matrix;
    berth_scalar type;
    if (!brt_read_matrix(path, 1, &matrix, &type, &error) && matrix.rows <= MOST_SOLVED &&
        matrix.cols <= MOST_SOLVED) {
        solve(&matrix, type);
    }
    brt_matrix_free(&matrix);
    return 0;
}

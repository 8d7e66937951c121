/* What a host such as Ipopt loads and unloads: a function that solves on two threads. */
#include <berth/sparse.h>

enum { SIDE = 200, N = SIDE * SIDE };

__attribute__((visibility("default"))) berth_status plugin_solve(void);

berth_status plugin_solve(void) {
    static int32_t starts[N + 1];
    static int32_t rows[3 * N];
    static double values[3 * N];
    static double x[N] = {1};
    static const int32_t steps[] = {0, 1, SIDE};
    for (int32_t j = 0, at = 0; j < N; starts[++j] = at) {
        for (int k = 0; k < 3 && j + steps[k] < N; k++) {
            rows[at] = j + steps[k];
            values[at++] = k ? -1 : 5;
        }
    }
    berth_matrix matrix = {.rows = N,
                           .cols = N,
                           .kind = BERTH_SYMMETRIC,
                           .triangle = BERTH_LOWER,
                           .starts = starts,
                           .indices = rows};
    berth_options options = {.size = sizeof options, .device = "cpu", .threads = 2};
    berth_solver *solver = NULL;
    berth_status status = berth_analyse(&matrix, &options, &solver, NULL);
    status = status ? status : berth_factor(solver, values, NULL);
    status = status ? status : berth_solve(solver, x, x, 1, NULL);
    berth_solver_free(solver);
    return status;
}

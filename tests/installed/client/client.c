/* A user's program, in what C and C++ share: it lists the GPUs and solves a system. */
#include <berth/devices.h>
#include <berth/fit.h>
#ifndef NO_SOLVER
#include <berth/sparse.h>
#endif

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static berth_error error;

static void check(berth_status status) {
    if (status) {
        fprintf(stderr, "%s\n", error.message);
        exit(1);
    }
}

static void solve(void) {
#ifndef NO_SOLVER
    const int starts[] = {0, 2, 3};
    const int rows[] = {0, 1, 1};
    const double values[] = {3, 1, -2};
    double x[] = {5, -3};
    berth_matrix matrix;
    memset(&matrix, 0, sizeof matrix);
    matrix.rows = matrix.cols = 2;
    matrix.kind = BERTH_SYMMETRIC;
    matrix.triangle = BERTH_LOWER;
    matrix.starts = starts;
    matrix.indices = rows;
    berth_solver *solver;
    check(berth_analyse(&matrix, NULL, &solver, &error));
    check(berth_factor(solver, values, &error));
    check(berth_solve(solver, x, x, 1, &error));
    printf("x = %g %g\n", x[0], x[1]);
    berth_solver_free(solver);
#endif
}

int main(int argc, char **argv) {
#ifdef OWN_PROBE
    berth_probe_main(argc, argv);
#endif
    (void)argc, (void)argv;
    berth_machine *machine;
    check(berth_discover(NULL, &machine, &error));
    for (int i = 0; i < berth_device_count(machine); i++) {
        berth_device gpu;
        gpu.size = sizeof gpu;
        check(berth_read_device(machine, i, &gpu, &error));
        printf("%s is %s\n", gpu.name, berth_verdict_name(gpu.status));
    }
    berth_machine_free(machine);
    solve();
    return 0;
}

/* A user's program for what Berth 0.2.0 added. It reads the capture and the ordering that 0.2.0
 * wrote, from the working directory, and must build and pass unchanged with every later release. */
#include <berth/conic.h>
#include <berth/devices.h>
#include <berth/sparse.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) expect(condition, #condition)

enum { SIDE = 4, N = SIDE * SIDE, ENTRIES = N + 2 * SIDE * (SIDE - 1) };

/* Of the Laplacian of a 4 × 4 grid. */
static const double DETERMINANT = 557568000;
static const double INVERSE_AT_CORNER = 1987.0 / 6600;

static berth_error error;

static void expect(int holds, const char *condition) {
    if (!holds) {
        fprintf(stderr, "untrue: %s\n%s\n", condition, error.message);
        exit(1);
    }
}

static void read_machine(void) {
    const berth_discovery_options replay = {.size = sizeof replay, .replay = "capture.json"};
    berth_machine *machine;
    berth_device gpu = {.size = sizeof gpu};
    EXPECT(!berth_discover(&replay, &machine, &error) && berth_device_count(machine) == 1);
    EXPECT(!berth_read_device(machine, 0, &gpu, &error));
    EXPECT(gpu.eligible && !strcmp(gpu.arch, "sm_86") && gpu.apis[BERTH_CUDA].index == 0);
    EXPECT(gpu.memory.capacity.bytes >> 30 == 16);
    berth_machine_free(machine);
}

static berth_solver *factor_grid(berth_options options) {
    int rows[ENTRIES];
    int columns[ENTRIES];
    double values[ENTRIES];
    for (int column = 0, count = 0; column < N; column++) {
        const int below[] = {column, (column + 1) % SIDE ? column + 1 : N, column + SIDE};
        for (int k = 0; k < 3; k++) {
            if (below[k] < N) {
                rows[count] = below[k];
                columns[count] = column;
                values[count++] = k ? -1 : 4;
            }
        }
    }
    const berth_matrix matrix = {.rows = N,
                                 .cols = N,
                                 .layout = BERTH_TRIPLETS,
                                 .kind = BERTH_SYMMETRIC,
                                 .triangle = BERTH_LOWER,
                                 .entries = ENTRIES,
                                 .indices = rows,
                                 .column_indices = columns};
    berth_solver *solver;
    options.size = sizeof options;
    options.device = "cpu";
    EXPECT(!berth_analyse(&matrix, &options, &solver, &error));
    EXPECT(!berth_factor(solver, values, &error));
    return solver;
}

static void use_a_factor_in_saved_order(void) {
    static const int saved[N] = {12, 8, 0, 15, 14, 11, 3, 2, 7, 10, 1, 13, 6, 5, 4, 9};
    berth_solver *solver = factor_grid((berth_options){.ordering_file = "grid.ordering"});
    int order[N];
    berth_determinant determinant;
    double diagonal[N];
    EXPECT(!berth_read_permutation(solver, order, &error) && !memcmp(order, saved, sizeof order));
    EXPECT(!berth_log_determinant(solver, &determinant, &error));
    EXPECT(determinant.sign[0] == 1 && fabs(determinant.logarithm - log(DETERMINANT)) < 1e-12);
    EXPECT(!berth_selected_inverse(solver, NULL, diagonal, &error));
    EXPECT(fabs(diagonal[0] - INVERSE_AT_CORNER) < 1e-14);
    berth_solver_free(solver);
}

static void keep_a_corner(void) {
    berth_solver *solver = factor_grid((berth_options){.keep = (int[]){0}, .keep_count = 1});
    double complement;
    EXPECT(!berth_schur_complement(solver, &complement, &error));
    EXPECT(fabs(complement * INVERSE_AT_CORNER - 1) < 1e-14);
    berth_solver_free(solver);
}

/* [2 -i; i 2] x = (2 - i, 2 + i) */
static void solve_in_complex_floats(void) {
    const berth_matrix matrix = {.rows = 2,
                                 .cols = 2,
                                 .kind = BERTH_HERMITIAN,
                                 .triangle = BERTH_LOWER,
                                 .layout = BERTH_CSC,
                                 .starts = (int[]){0, 2, 3},
                                 .indices = (int[]){0, 1, 1}};
    const berth_options options = {
        .size = sizeof options, .device = "cpu", .scalar = BERTH_COMPLEX64};
    float x[] = {2, -1, 2, 1};
    berth_solver *solver;
    EXPECT(!berth_analyse(&matrix, &options, &solver, &error));
    EXPECT(!berth_factor_as(solver, BERTH_COMPLEX64, (float[]){2, 0, 0, 1, 2, 0}, &error));
    EXPECT(!berth_solve_as(solver, NULL, BERTH_COMPLEX64, x, x, 1, &error));
    EXPECT(fabsf(x[0] - 1) + fabsf(x[1]) + fabsf(x[2] - 1) + fabsf(x[3]) < 1e-5F);
    berth_solver_free(solver);
}

/* The least of x + y within the unit circle. */
static void solve_a_cone_program(void) {
    berth_conic_matrix a = {(double[]){-1, -1}, (int32_t[]){1, 2}, (int32_t[]){0, 1, 2}, 3, 2};
    berth_conic_data data = {3, 2, &a, NULL, (double[]){1, 0, 0}, (double[]){1, 1}};
    berth_conic_cone cone = {.q = (int32_t[]){3}, .qsize = 1};
    berth_conic_settings settings = {.size = sizeof settings};
    berth_conic_info info = {.size = sizeof info};
    berth_conic_solution solution = {(double[2]){0}, (double[3]){0}, (double[3]){0}};
    berth_conic *solver;
    EXPECT(!berth_conic_defaults(&settings, &error));
    EXPECT(!berth_conic_init(&data, &cone, &settings, &solver, &error));
    EXPECT(!berth_conic_solve(solver, &solution, &info, 0, &error));
    EXPECT(!strcmp(info.status, "solved") && fabs(info.pobj + sqrt(2)) < 1e-3);
    berth_conic_free(solver);
}

int main(void) {
    read_machine();
    use_a_factor_in_saved_order();
    keep_a_corner();
    solve_in_complex_floats();
    solve_a_cone_program();
    return 0;
}

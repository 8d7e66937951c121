/* The conic solver's suite, which runs on every back end. */
#ifndef BERTH_TESTS_CONIC_SUITE_H
#define BERTH_TESTS_CONIC_SUITE_H

#include "conic/programs.h"
#include "sparse/harness.h"

#define SIZES(field, ...) \
    .field = (int32_t[]){__VA_ARGS__}, .field##size = sizeof(int32_t[]){__VA_ARGS__} / 4
#define POWERS(...) .p = (double[]){__VA_ARGS__}, .psize = sizeof(double[]){__VA_ARGS__} / 8

/* The defaults, on the suite's device. */
berth_conic_settings usual_settings(void);

/* Adds a box of `rows` bounds to the cone, some of them infinite or equal. */
berth_conic_cone with_box(berth_conic_cone cone, int rows);

/* A few of each cone that a team projects. */
test_program *mixed_program(void);

berth_conic *started(const test_program *program, const berth_conic_settings *settings);

/* Sets up, solves from zero, and frees. The info has no text. */
berth_conic_info solved(const test_program *program, const berth_conic_settings *settings,
                        berth_conic_solution *solution);

int run_small_group(void);
int run_projection_group(void);
int run_solving_group(void);
int run_error_group(void);

/* Projects `z` through one iteration, and checks Moreau's conditions. */
void check_projection(const berth_conic_cone *cone, const double *z);

#endif

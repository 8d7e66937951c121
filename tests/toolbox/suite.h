/* The triangular, incomplete and Krylov methods on one device: test-toolbox DEVICE [small]. */
#ifndef BERTH_TESTS_TOOLBOX_SUITE_H
#define BERTH_TESTS_TOOLBOX_SUITE_H

#include "sparse/harness.h"

#include "device/gpu.h"

/* Every entry as triplets from 0, in no order. All of these last until release_all. */
typedef struct {
    int32_t n;
    int32_t entries;
    int32_t *rows;
    int32_t *columns;
    double *values;
} triplets;

triplets *new_triplets(int32_t n, int32_t capacity);
void put(triplets *a, int32_t row, int32_t column, double value);

/* From rows of numbers. Zeros are left out. */
triplets *from_dense(int32_t n, const double *values);

/* Upwind convection-diffusion on a square grid. With no wind it is the Laplacian. */
triplets *grid(int32_t side, double wind);

/* Diagonally dominant, with duplicates, and with one full row and column in the middle. */
triplets *ragged(int32_t n, int per_row, bool is_symmetric);

/* Every entry of a matrix in the corpus. */
triplets *corpus_matrix(const char *name);

triplets *side_of(const triplets *a, berth_triangle side);
triplets *transposed(const triplets *a);
triplets *both_sides(const test_system *lower);

berth_matrix general(const triplets *a);
berth_solver *factored(berth_matrix matrix, const berth_options *options);

/* These use nothing of Berth's. */
double *times(const triplets *a, const double *x);
double backward_error(const triplets *a, const double *b, const double *x);
double relative_residual(const triplets *a, const double *b, const double *x);
double largest_difference(int64_t count, const double *x, const double *y);

/* A copy for brt_gpu_release. */
double *on_device(brt_gpu *gpu, const double *host, int64_t count);

/* Each returns how many tests failed. */
int run_small_tests(void);
int run_triangular_tests(void);
int run_incomplete_tests(void);
int run_krylov_tests(void);
int run_resource_tests(void);
int run_command_tests(void);

/* Shared by the small group and the others, which call them with larger sizes. */
void check_triangles(const triplets *a, int count);
void check_incomplete_factor(const triplets *a, berth_method method, int sweeps);
int check_convergence(const triplets *a, const berth_options *options, bool transpose);

#endif

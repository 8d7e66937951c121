/* Systems with known answers, to see that a device computes. */
#ifndef BERTH_SPARSE_PLACEMENT_KNOWN_SYSTEM_H
#define BERTH_SPARSE_PLACEMENT_KNOWN_SYSTEM_H

#include "device/gpu.h"

#include <berth/sparse.h>

/* A cubic grid with a leaf on each point, as a KKT matrix has. It is strictly diagonally dominant,
 * so it is well conditioned and its inertia is that of its diagonal, which comes first among its
 * values. The matrices of a batch differ by a factor. */
typedef struct {
    berth_matrix matrix; /* for brt_matrix_free, after a lack of memory too */
    int64_t negative;
} brt_known_system;

bool brt_make_known_system(int32_t side, int batch, brt_known_system *system);

/* Item `at` of the answers, which run on from one vector to the next. */
double brt_known_answer(int64_t at);

/* Fills the vector of b that starts at `start`. */
void brt_known_right_hand_side(const brt_known_system *system, int64_t member, int64_t start,
                               double *b);

/* Here and below, a wrong answer is BERTH_DEVICE_FAILED. */
berth_status brt_check_known_answer(const char *device, const double *x, int64_t count,
                                    bool is_single, double *distance, berth_error *error);

/* It works on a handle and a queue of its own. */
berth_status brt_solve_known_system(const brt_gpu *gpu, berth_error *error);

#endif

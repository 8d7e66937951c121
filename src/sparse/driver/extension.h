/* How libberth-conic iterates on a solver's device. These calls are all that it takes from
 * libberth-sparse beyond the public ones, and they belong to one release.
 *
 * The solver counts an extension's arrays as its own, so they follow its choice of device and its
 * budgets. Work is queued, and a failure sticks until a call that returns a status reports it. */
#ifndef BERTH_SPARSE_DRIVER_EXTENSION_H
#define BERTH_SPARSE_DRIVER_EXTENSION_H

#include "device/launch.h"
#include "os/pool.h"
#include "sparse/linalg/dense.h"
#include "sparse/matrix/matrix.h"

enum { BRT_EXTENSION_ARRAYS = 8, BRT_EXTENSION_KERNELS = 64, BRT_EXTENSION_RECORDINGS = 8 };

/* It must not move, and outlives the solver. */
typedef struct {
    /* The extension sets these before the analysis. */
    const brt_gpu_code *code;
    int array_count;
    int64_t array_bytes[BRT_EXTENSION_ARRAYS];
    double passes; /* how many vectors it reads or writes for each solve */

    /* The extension sets this, and the solver clears it when the arrays' contents are lost. */
    bool is_loaded;

    /* The rest is the solver's. The arrays are there during an attempt. */
    const brt_matrix *form;
    int threads;
    bool is_on_gpu;
    void *arrays[BRT_EXTENSION_ARRAYS];
    void *kernels[BRT_EXTENSION_KERNELS];
    brt_sequence recordings[BRT_EXTENSION_RECORDINGS];
} brt_extension;

/* berth_analyse for LDLᵀ with static pivots, of a matrix on the host. `extension` may be NULL. */
BERTH_API berth_status berth_private_analyse(const berth_matrix *matrix,
                                             const berth_options *options, brt_extension *extension,
                                             berth_solver **solver, berth_error *error);

/* Runs `attempt` with a current factor, and again from its start if the solver changes its device.
 * The factor is then of the values that berth_factor took. The calls below belong in an attempt. */
BERTH_API berth_status berth_private_attempt(berth_solver *solver,
                                             berth_status (*attempt)(void *job, berth_error *error),
                                             void *job, berth_error *error);

BERTH_API berth_status berth_private_refactor(berth_solver *solver, brt_dense diagonal,
                                              berth_error *error);

/* x = A⁻¹ b by the factor alone, where x may be b. */
BERTH_API void berth_private_solve(berth_solver *solver, brt_dense b, brt_dense x);

/* Refines such an x, and gives its normwise backward error. */
BERTH_API double berth_private_refine(berth_solver *solver, brt_dense b, brt_dense x);

BERTH_API void berth_private_multiply(berth_solver *solver, brt_dense x, brt_dense y);

/* On a GPU, launches a kernel that takes all the extension's arrays, and then `numbers`. */
BERTH_API void berth_private_launch(berth_solver *solver, int kernel, int64_t groups, int threads,
                                    const void *numbers, size_t number_bytes);

/* brt_share_out, on the process's one pool. */
BERTH_API void berth_private_share_out(brt_throttle *throttle, int64_t tasks, int64_t items,
                                       brt_loop_body *body, void *context);

/* Does `work`, which only launches, solves and multiplies. A GPU records it the first time, and
 * from then on replays that. */
BERTH_API void berth_private_replay(berth_solver *solver, int recording, void (*work)(void *job),
                                    void *job);

/* Between the host and one of the extension's arrays. The offset is in bytes. */
BERTH_API berth_status berth_private_copy(berth_solver *solver, bool to_host, int array,
                                          int64_t offset, void *host, int64_t bytes,
                                          berth_error *error);

#endif

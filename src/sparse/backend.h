/* What the solver's life cycle asks of a device: P A Pᵀ = L D Lᵀ, and solves with it.
 *
 * A back end holds `batch` matrices on one pattern. The CPU's takes host arrays only; a GPU's
 * takes host arrays and its own device's. Calls arrive in a valid order with valid sizes. */
#ifndef BERTH_SPARSE_BACKEND_H
#define BERTH_SPARSE_BACKEND_H

#include "device/gpu.h"
#include "sparse/progress.h"
#include "sparse/speeds.h"

/* The arguments of kernels/pivot.h. */
typedef struct {
    const int8_t *signs; /* for each unknown, or NULL */
    double shift;
    double threshold;
    double replacement;
} brt_pivot_rule;

/* What it points to outlives the back end. */
typedef struct {
    const brt_pattern *pattern;
    brt_pivot_rule rule;
    int threads;
    int batch;
    int right_hand_sides; /* a hint, at least 1 */
    berth_precision precision;
    brt_gpu *gpu;         /* NULL for the CPU */
    int64_t memory_limit; /* the most of the GPU's bytes to use, or 0 */
    brt_progress progress;

    /* P A Pᵀ = L D U, with one D. `factor` takes two sets of values, the lower triangles of P A Pᵀ
     * and of its transpose, and `solve` goes forward with L and backward with U, or transposed with
     * Uᵀ and Lᵀ. No other call is made. The batch is 1, the precision double, the rule has no signs
     * or shift, and the values are in the pattern's order. The result's inertia and norm mean
     * nothing. */
    bool is_lu;
} brt_problem;

typedef struct {
    int64_t stored_entries; /* of one factor, with padding */
    int64_t host_bytes;     /* held from `reserve` on */
    int64_t device_bytes;
    int64_t streamed_bytes; /* of the factor, kept on the host and passed through the device */
    int columns;            /* the most right-hand sides for each member that one call takes */
    int rank;               /* of this process, among those that share the work */
} brt_needs;

/* Unknowns are the caller's, from 0, and -1 is none. Of several, the earliest pivot is named. */
typedef struct {
    int64_t positive; /* perturbed pivots are in neither count; regularised ones are */
    int64_t negative;
    int64_t perturbed;
    int64_t regularised;
    int32_t first_perturbed;
    int32_t first_not_finite;
    int32_t first_wrong_sign;
    double norm; /* the matrix's infinity norm, before regularisation */
} brt_factor_result;

/* Infinity norms; NaN if the vector holds one. The residual is that of the caller's matrix. */
typedef struct {
    double residual;
    double x;
    double b;
} brt_norms;

/* `count` vectors for each member: member m's k-th starts at (m * stride + first + k) * n. */
typedef struct {
    int64_t first;
    int64_t stride;
    int count; /* at most brt_needs.columns */
    bool transposed;
} brt_columns;

typedef struct {
    /* Plans on the host. The elimination is not kept. */
    berth_status (*plan)(const brt_problem *problem, const brt_elimination *elimination,
                         void **self, brt_needs *needs, berth_error *error);
    /* Takes all the memory that later calls use. After a failure it may be called again. */
    berth_status (*reserve)(void *self, berth_error *error);
    void (*destroy)(void *self);

    /* Both factor, and fill a result for each member. A bad pivot is a result, not a failure. A
     * value that is not finite or breaks symmetry is a failure, after which the back end holds no
     * factor and, unless only the diagonal was bad, no values. */
    berth_status (*factor)(void *self, const double *values, brt_factor_result *results,
                           berth_error *error);
    berth_status (*refactor_diagonal)(void *self, const double *diagonal,
                                      brt_factor_result *results, berth_error *error);

    /* x = A⁻¹ b with no refinement; x may be b. Work on a device array may still be queued. */
    berth_status (*solve)(void *self, const double *b, double *x, const brt_columns *columns,
                          berth_error *error);

    /* A refined solve: begin, then correct or undo as often as needed, then end. The back end
     * keeps b and x between them. `norms` and `chosen` have an item at m * count + k. */
    berth_status (*begin)(void *self, const double *b, const brt_columns *columns, brt_norms *norms,
                          berth_error *error);
    /* x += A⁻¹ (b - A x) for the chosen vectors, whose norms it updates. */
    berth_status (*correct)(void *self, const bool *chosen, brt_norms *norms, berth_error *error);
    /* Takes back the correction just made. Those vectors are not corrected again. */
    berth_status (*undo)(void *self, const bool *chosen, berth_error *error);
    berth_status (*end)(void *self, double *x, const brt_columns *columns, berth_error *error);

    /* Copies the first member's values, in the pattern's order, to the host. It may be NULL. */
    berth_status (*read_values)(void *self, double *values, berth_error *error);
} brt_backend;

/* Puts "member M: " before the message of a batch, and yields `status`. */
static inline berth_status brt_name_member(int batch, int member, berth_status status,
                                           berth_error *error) {
    if (status && error && batch > 1) {
        brt_describe(error, status, "member %d: %s", member, error->message);
    }
    return status;
}

extern const brt_backend brt_cpu_backend;
extern const brt_backend brt_gpu_backend;
extern const brt_backend brt_backend_without_doubles;

/* Fixed models, so that an ordering never depends on a measurement or the thread count. */
brt_speeds brt_cpu_speeds(void);
brt_speeds brt_gpu_speeds(void);

#endif

/* A factor of a matrix M, on any device. It knows M only, and never refines or recovers.
 *
 * Calls arrive in a valid order, with blocks in the queue's memory. */
#ifndef BERTH_SPARSE_FACTOR_FACTOR_H
#define BERTH_SPARSE_FACTOR_FACTOR_H

#include "base/progress.h"
#include "sparse/analysis/symbolic/speeds.h"
#include "sparse/analysis/symbolic/split.h"
#include "sparse/analysis/symbolic/supernodes.h"
#include "sparse/linalg/spmat.h"

/* It needs the words that the headers above define. */
#include "kernels/pivot.h"

/* The arguments of kernels/pivot.h. An incomplete factor and Jacobi's take only the shift. */
typedef struct {
    const int8_t *signs; /* for each unknown, or NULL */
    double shift;
    double threshold;
    double replacement;
    double most_growth; /* above 0 for threshold pivoting, which needs the symbolic factorisation's
                           blocks */
} brt_pivot_rule;

/* What it points to outlives the factor. */
typedef struct {
    brt_pivot_rule rule;
    int threads;
    int batch;
    int columns; /* the most vectors of one solve, for each matrix of the batch */
    brt_progress progress;

    /* A complete factor: P M Pᵀ = L D Lᵀ, or with `is_lu` L D U. The latter has two sets of values
     * for each matrix, the lower triangles of P M Pᵀ and of its transpose. It has one set of norms
     * for the whole batch, and no signs or shift. */
    const brt_pattern *pattern;
    bool is_lu;
    bool is_complex;
    bool is_hermitian;    /* so it is L D Lᴴ, and every solve is with M itself */
    int64_t value_stride; /* from one set of values to the next */
    berth_precision precision;
    brt_gpu *gpu;         /* NULL for the CPU */
    int64_t memory_limit; /* the most of the GPU's bytes for the whole solver, or 0 */
    int64_t other_bytes;  /* what the rest of the solver takes of those */

    /* A split matrix: the pattern is then that of its cores. */
    const brt_split *split;
    const struct brt_factor_ops *core_ops;

    /* The other factors read the matrix where it lies. */
    const brt_spmat *matrix;
    const double *scales; /* QR: what M has each of the caller's unknowns multiplied by */
    bool is_lower;        /* a triangular matrix */
    bool is_cholesky;     /* pivots must be positive */
    bool is_definite;     /* a solve takes the pivots without their signs */
    int sweeps;           /* 0 for the exact incomplete factor */
    bool sweeps_from_last;
} brt_factor_spec;

static inline berth_scalar brt_factor_type(const brt_factor_spec *spec) {
    return brt_scalar_type(spec->is_complex, spec->precision == BERTH_SINGLE);
}

static inline int brt_sides_of(const brt_factor_spec *spec) {
    return spec->is_lu ? 2 : 1;
}

typedef struct {
    int64_t factor_entries; /* these two are beside those of a symbolic factorisation */
    double flops;
    int64_t stored_entries; /* of one factor, with padding */
    int64_t host_bytes;     /* held from `reserve` on */
    int64_t table_bytes;    /* held on the host until then, for the GPU */
    int64_t device_bytes;
    int64_t streamed_bytes; /* of the factor, kept on the host and passed through the device */
    int32_t levels;         /* of the substitutions in one solve, where they go by levels */
    int rank;               /* of this process, among those that share the work */
} brt_needs;

static inline void brt_add_needs(brt_needs *needs, const brt_arena *arena) {
    *(arena->gpu ? &needs->device_bytes : &needs->host_bytes) += brt_arena_bytes(arena);
    needs->table_bytes += brt_arena_table_bytes(arena);
}

static inline void brt_add_wide_needs(brt_needs *needs, const brt_arena *arena, int columns) {
    *(arena->gpu ? &needs->device_bytes : &needs->host_bytes) +=
        brt_arena_wide_bytes(arena, columns);
}

/* Unknowns are from 0, and -1 is none. Of several, the earliest pivot is named. */
typedef struct {
    int64_t positive; /* perturbed pivots are in neither count; regularised ones are */
    int64_t negative;
    int64_t perturbed;
    int64_t regularised;
    int64_t failed; /* the threshold test; where none did, the perturbed pivots are the null ones */
    int64_t pairs;
    int32_t first_perturbed;
    int32_t first_not_finite;
    int32_t first_wrong_sign;
    int32_t first_small; /* a pivot that was kept, but may be rounding error */
} brt_pivot_stats;

static const brt_pivot_stats brt_no_pivots = {0, 0, 0, 0, 0, 0, -1, -1, -1, -1};

/* Host arrays that take a factor. Those that are NULL are left out.
 *
 * L D Lᵀ gives `count` entries of L below its diagonal, padding included, with D and the pivot
 * order. An incomplete factor gives its values as berth_read_incomplete_factor does. */
typedef struct {
    int64_t count;
    double *values;
    double *diagonal;
    int32_t *rows;
    int32_t *columns;
    int32_t *order;
} brt_factor_copy;

typedef struct brt_factor_ops {
    /* Plans on the host. Only a complete factor has `symbolic`, which it does not keep. If
     * `*self` is set after a failure, it is still to be destroyed. */
    berth_status (*plan)(const brt_factor_spec *spec, const brt_symbolic *symbolic, void **self,
                         brt_needs *needs, berth_error *error);

    /* Takes all the memory that later calls use. After a failure it may be called again. A complete
     * factor will find M's values and its rows' norms in these arrays. */
    berth_status (*reserve)(void *self, const double *values, const double *row_norms,
                            berth_error *error);

    /* Fills the statistics of each matrix. A complete factor's bad pivot is no failure, and a value
     * that is not finite gives it a pivot that is not. */
    berth_status (*factor)(void *self, brt_pivot_stats *stats, berth_error *error);

    /* x = op(M)⁻¹ b, where x may be b. Work on a GPU may still be queued. */
    berth_status (*solve)(void *self, brt_op op, brt_dense b, brt_dense x, berth_error *error);

    berth_status (*extract)(void *self, brt_factor_copy *copy, berth_error *error); /* or NULL */
    void (*destroy)(void *self);

    /* Only a factor that can pivot has these. It merges supernodes by the rule, and gives a record
     * for each of its columns, whose unknowns stay in `*order`. */
    brt_merge_rule *should_merge;
    berth_status (*read_pivots)(void *self, pivot_record *records, const int32_t **order,
                                berth_error *error);

    /* A reserved factor that was planned for one column may have these. Widening keeps the factor
     * and replaces any earlier widening. To 1 column it only frees, as must follow a failure. */
    berth_status (*widen)(void *self, int columns, berth_error *error);
    void (*add_wide_needs)(const void *self, int columns, brt_needs *needs);

    /* Only a complete factor on the queue's own device has the rest. */
    brt_dense (*pivots)(const void *self); /* D, in any order, and in the factor's format */

    /* x = op(L √D)⁻¹ b, for positive pivots, and otherwise as `solve`. */
    berth_status (*solve_half)(void *self, brt_op op, brt_dense b, brt_dense x, berth_error *error);

    /* Where the symbolic factorisation keeps columns: their Schur complement by columns, as one
     * vector for each matrix. Pivots are tested against the other rows only, and a solve is with
     * the eliminated block. */
    brt_dense (*complement)(const void *self);

    /* M⁻¹ on the pattern of a symmetric M, in its order. The first call declares the memory, which
     * the caller then reserves, and keeps for as long as the factor. */
    berth_status (*plan_inverse)(void *self, brt_arena *arena, berth_error *error);
    berth_status (*invert)(void *self, brt_dense results, berth_error *error);
} brt_factor_ops;

/* The complete factors. The third keeps floats on a card without doubles, and takes host arrays. */
extern const brt_factor_ops brt_cpu_factor_ops;
extern const brt_factor_ops brt_gpu_factor_ops;
extern const brt_factor_ops brt_narrowed_factor_ops;

/* Starts to load the kernels that a GPU's complete factor will need. It reads no pattern. */
void brt_prefetch_gpu_factor(const brt_factor_spec *spec);

/* An augmented matrix by QR on the host, for any device. Of the rule it takes `most_growth`, and
 * `threshold` as the norm of a dependent column, which it counts as a null pivot. */
extern const brt_factor_ops BRT_EACH_WIDE_TYPE(brt_qr_factor_ops);

/* A triangular matrix is its own factor. Jacobi has only `solve`, whose `self` is the spec. */
extern const brt_factor_ops brt_triangular_factor_ops;
extern const brt_factor_ops brt_incomplete_factor_ops;
extern const brt_factor_ops brt_jacobi_factor_ops;

/* The most columns that a GPU's complete factor takes. The others take BRT_MOST_COLUMNS. */
int brt_wide_width(const brt_gpu *gpu, bool is_complex);

/* The work that repays another thread of the CPU. */
enum { BRT_FACTOR_NS_PER_THREAD = 150000, BRT_SOLVE_NS_PER_THREAD = 50000 };

/* Fixed models, so that an ordering never depends on a measurement or the thread count. */
brt_speeds brt_cpu_speeds(void);
brt_speeds brt_gpu_speeds(void);

#endif

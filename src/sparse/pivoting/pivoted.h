/* A factor of a scaled and pivoted matrix, on any device: indefinite LDLᵀ, or LU.
 *
 * Pivots are chosen on the host, in stages of rising cost, until a factor passes a check. Later
 * values use the same pivots for as long as they pass. Factoring, solving, the change of variables
 * and the residuals all run on the solver's device. */
#ifndef BERTH_SPARSE_PIVOTING_PIVOTED_H
#define BERTH_SPARSE_PIVOTING_PIVOTED_H

#include "sparse/analysis/transform/maps.h"
#include "sparse/direct/direct.h"
#include "sparse/iterative/krylov.h"

typedef enum {
    BRT_UNCHOSEN,
    BRT_SCALED, /* enough for a quasi-definite matrix, and it keeps the ordering */
    BRT_MATCHED,
    BRT_SEARCHED
} brt_pivot_stage;

/* For A x = b or for Aᵀ x = b. */
typedef struct {
    brt_row_sums product;
    brt_map into;   /* R, or C */
    brt_map out_of; /* Cᵀ, or Rᵀ */
    double norm;    /* 0 until it is measured */
} brt_direction;

/* What lies on the device beside the factor. */
typedef struct {
    brt_machine machine;
    brt_stored_matrix matrix; /* on the CPU, the host's own arrays */
    brt_map value_map;
    brt_direction directions[2]; /* only LU has the second */
    double *pivoted_values;
    double *random; /* with zeros for dropped unknowns */
    double *b;
    double *x;
    double *earlier_x;
    double *residual;
    double *y; /* in the variables of M */

    brt_machine krylov_machine; /* made when it is first needed */
    brt_krylov krylov;
} brt_resident;

/* It must not move. */
typedef struct {
    berth_solver *solver;
    double *search_scales; /* the owner's, for a search to use instead of the matching's; or NULL */
    bool is_placed;        /* the choice of device is made */

    brt_machine host;
    brt_stored_matrix matrix;
    bool host_is_stale; /* the last values went straight to the device */
    double *kept_b;     /* of a solve in place, while the solver may have to leave its GPU */

    brt_pivot_stage stage;
    bool pivots_are_fresh;    /* they were chosen for the last values */
    uint64_t analysed_values; /* a fingerprint */
    brt_pivots pivots;
    brt_pattern pattern;
    brt_direct direct;   /* only its order and its engine are used */
    int32_t *base_order; /* of the static factor that came before, or NULL */
    berth_ordering base_ordering;
    brt_resident resident;

    bool has_factor;
    bool is_checked; /* the factor passed */
    brt_factor_result result;
    int steps;
    double backward_error;
} brt_pivoted;

/* Takes the pattern. Free the result after a failure too. */
berth_status brt_pivoted_start(berth_solver *solver, const berth_matrix *matrix, bool is_symmetric,
                               brt_pivoted *self, berth_error *error);
void brt_pivoted_free(brt_pivoted *self);

/* Chooses the first pivots and plans. Values that are NULL or of no use leave that to the first
 * factorisation. */
berth_status brt_pivoted_analyse(brt_pivoted *self, const double *values, berth_error *error);

/* As the public calls. A solve leaves out the vectors before `first`. */
berth_status brt_pivoted_factor(brt_pivoted *self, const double *values, berth_error *error);
berth_status brt_pivoted_refactor_diagonal(brt_pivoted *self, const double *diagonal,
                                           berth_error *error);
berth_status brt_pivoted_solve(brt_pivoted *self, const berth_solve_options *options,
                               const double *b, double *x, int64_t first, int64_t count,
                               berth_error *error);
berth_status brt_pivoted_inertia(const brt_pivoted *self, int64_t inertia[3], berth_error *error);
void brt_pivoted_describe(const brt_pivoted *self, berth_statistics *statistics);

/* Chooses pivots for the values that `matrix` holds, and factors them. */
berth_status brt_pivot_afresh(brt_pivoted *self, berth_error *error);

/* The rest is what the files of this folder share. */

/* Orders and plans for new pivots. */
berth_status brt_plan_pivots(brt_pivoted *self, berth_error *error);

/* Takes the device's memory, and factors the last values there. */
berth_status brt_factor_resident(brt_pivoted *self, berth_error *error);
void brt_free_resident(brt_pivoted *self);

/* If `cause` is the failure of a GPU that Berth chose, plans for the next device that will do and
 * with `factors` factors there. Otherwise it yields the status in `cause`. */
berth_status brt_move_pivoted(brt_pivoted *self, bool factors, berth_error *cause);

/* y = M⁻¹ R `from`, or the same for the transpose. A failure goes into the machine. */
void brt_sweep_pivoted(brt_pivoted *self, bool transposed, brt_vector from);

static inline int64_t brt_lost_pivots(const brt_pivoted *self) {
    return self->result.perturbed + self->result.regularised;
}

static inline brt_vector brt_whole(const double *array) {
    return brt_vector_at(array, 0);
}

#endif

/* Substitution with one triangle of a sparse matrix. */
#ifndef BERTH_SPARSE_TRIANGULAR_SUBSTITUTION_H
#define BERTH_SPARSE_TRIANGULAR_SUBSTITUTION_H

#include "sparse/factor/triangular/schedule.h"
#include "sparse/linalg/spmat.h"

/* It must not move. */
typedef struct {
    brt_schedule schedule;
    bool is_lower;
    int32_t levels;
    int32_t *order; /* the row at each position of the schedule */
    brt_csr terms;  /* whose rows and columns are positions */
} brt_substitution;

/* One plan in the making. The caller sets the fields up to `is_transposed`. */
typedef struct {
    const brt_csr *rows;
    const brt_levels *levels;
    brt_substitution *plan;
    bool is_lower;      /* whether it takes the entries below the diagonal, or those above */
    bool is_transposed; /* the levels are those of its transpose */

    bool is_scheduled;
    int32_t *lengths;
    int32_t *positions; /* its rows' levels, until they are scheduled */
} brt_substitution_planner;

/* Makes up to four plans side by side. `beside` may be NULL, or runs with them and may use the
 * arena. */
void brt_plan_substitutions(brt_arena *arena, brt_substitution_planner *planners, int count,
                            int threads, void (*beside)(void *context), void *context);

/* Fills the terms, once the arena is reserved, from the rows of op(matrix) that the plan was made
 * for. A GPU does that far sooner than it could take them from the host. `work` holds a vector. */
void brt_list_terms(const brt_substitution *plan, const brt_spmat *matrix, brt_op op, double *work);

/* Frees what the arena does not own. */
void brt_substitution_free(brt_substitution *plan);

typedef struct {
    const brt_spmat *matrix;
    const double *values; /* on that matrix's pattern */
    double *work;         /* as long as the right-hand sides */
    int mode;             /* MODE_PLAIN, or how the diagonal multiplies b first */
    bool is_conjugated;
} brt_triangle_values;

/* x = T⁻¹ b, where x may be b. */
void brt_substitute(const brt_substitution *plan, const brt_triangle_values *triangle, brt_dense b,
                    brt_dense x);

#endif

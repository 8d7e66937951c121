/* Substitution with one triangle of a sparse matrix. */
#ifndef BERTH_SPARSE_TRIANGULAR_SUBSTITUTION_H
#define BERTH_SPARSE_TRIANGULAR_SUBSTITUTION_H

#include "sparse/factor/triangular/schedule.h"
#include "sparse/linalg/spmat.h"

/* It must not move. */
typedef struct {
    brt_schedule schedule;
    int32_t levels;
    int32_t *order; /* the row at each position of the schedule */
    brt_csr terms;  /* whose rows and columns are positions */
} brt_substitution;

/* Takes the entries below the diagonal, or those above. */
void brt_plan_substitution(brt_arena *arena, const brt_csr *rows, bool is_lower, int threads,
                           brt_substitution *plan);

/* Frees what the arena does not own. */
void brt_substitution_free(brt_substitution *plan);

typedef struct {
    const brt_spmat *matrix;
    const double *values; /* on that matrix's pattern */
    double *work;         /* as long as the right-hand sides */
    int mode;             /* MODE_PLAIN, or how the diagonal multiplies b first */
} brt_triangle_values;

/* x = T⁻¹ b, where x may be b. */
void brt_substitute(const brt_substitution *plan, const brt_triangle_values *triangle, brt_dense b,
                    brt_dense x);

#endif

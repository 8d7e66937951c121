/* The factor of an augmented matrix M = [U T; Tᴴ -L], with U and L diagonal, by QR of
 * B = [U^-½ T; L^½] C on the host. B's rows are numbered as M's, and its columns in pivot order. */
#ifndef BERTH_SPARSE_FACTOR_QR_STATE_H
#define BERTH_SPARSE_FACTOR_QR_STATE_H

#include "sparse/factor/qr/front.h"

#define brt_qr_scale BRT_TYPED(brt_qr_scale)
#define brt_qr_factor BRT_TYPED(brt_qr_factor)
#define brt_qr_solve BRT_TYPED(brt_qr_solve)

typedef struct {
    brt_queue *queue;
    const brt_pattern *pattern; /* whose first columns are T's rows */
    int32_t tall;
    brt_qr_rule rule;
    brt_progress progress;
    const double *resident_values;
    const double *given_scales;

    brt_supernodes nodes; /* of T's columns */
    int32_t *first_rows;  /* of each front, and the next of each row; -1 ends a list */
    int32_t *next_rows;
    int32_t *first_children; /* the same of the fronts */
    int32_t *next_children;
    brt_qr_front *fronts;

    brt_arena memory; /* the rest */
    scalar *values;
    double *scales; /* U^-½ and C, by M's unknowns */
    double *sizes;  /* of B's rows */
    int32_t *positions;
    int32_t *columns;
    double *norms;
    scalar *vector; /* these two are by M's unknowns */
    scalar *by_rows;
    scalar *by_columns;
    scalar *in_front;
} brt_qr;

/* Sets the scales and the sizes, and turns M's values into B's. */
void brt_qr_scale(brt_qr *qr);

berth_status brt_qr_factor(void *self, brt_pivot_stats *stats, berth_error *error);
berth_status brt_qr_solve(void *self, brt_op op, brt_dense b, brt_dense x, berth_error *error);

/* A row of B is a column of M's triangle: in T without the diagonal, and below it only that. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `e` is a name that it declares. */
#define BRT_EACH_QR_ENTRY(e, qr, row)                                   \
    for (int32_t e = (qr)->pattern->colptr[row] + ((row) < (qr)->tall), \
                 e##_end = (qr)->pattern->colptr[(row) + 1];            \
         (e) < e##_end; (e)++)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline int32_t brt_qr_column_of(const brt_qr *qr, int32_t entry) {
    return qr->nodes.column_of[qr->pattern->rows[entry] - qr->tall];
}

#endif

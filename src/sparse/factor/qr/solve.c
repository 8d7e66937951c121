/* [I B; Bᴴ 0] (y, x) = (f, g) by B = Q R: with h = R⁻ᴴ g and Qᴴ f = (c, d), x = R⁻¹ (c - h) and
 * y = Q (h, d). A dependent column's x is zero, and its g is not read.
 * Å. Björck, "Iterative refinement of linear least squares solutions I", BIT 7(4), 1967, 257-278.
 */
#include "sparse/factor/qr/state.h"

#include <string.h>

static void apply_reflections(const brt_qr *qr, const brt_qr_front *f, bool is_backward) {
    for (int32_t i = 0; i < f->rows; i++) {
        qr->in_front[i] = qr->by_rows[f->row_ids[i]];
    }
    for (int32_t k = 0; k < f->steps; k++) {
        brt_reflect(f, is_backward ? f->steps - 1 - k : k, qr->in_front);
    }
    for (int32_t i = 0; i < f->rows; i++) {
        qr->by_rows[f->row_ids[i]] = qr->in_front[i];
    }
}

/* h takes the place of c, and c - h goes to the pivots' unknowns in `vector`. */
static void go_forward(const brt_qr *qr, const brt_qr_front *f) {
    apply_reflections(qr, f, false);
    scalar *h = qr->in_front;
    for (int32_t j = 0; j < f->cols; j++) {
        const scalar *column = brt_qr_column(f, j);
        scalar rest = qr->by_columns[f->column_ids[j]];
        for (int32_t k = 0; k < j && k < f->pivots; k++) {
            rest = minus_product(rest, conjugate_if(1, column[k]), h[k]);
        }
        qr->by_columns[f->column_ids[j]] = rest;
        if (j < f->pivots) {
            h[j] = quotient(rest, conjugate_if(1, column[j]));
            qr->vector[f->column_ids[j]] = qr->by_rows[f->row_ids[j]] - h[j];
            qr->by_rows[f->row_ids[j]] = h[j];
        }
    }
}

static void go_backward(const brt_qr *qr, const brt_qr_front *f) {
    scalar *rest = qr->in_front;
    for (int32_t k = 0; k < f->pivots; k++) {
        rest[k] = qr->vector[f->column_ids[k]];
    }
    for (int32_t j = f->cols - 1; j >= 0; j--) {
        const scalar *column = brt_qr_column(f, j);
        scalar *x = &qr->by_columns[f->column_ids[j]];
        const scalar value = *x = j < f->pivots ? quotient(rest[j], column[j]) : *x;
        for (int32_t k = 0; k < j && k < f->pivots; k++) {
            rest[k] = minus_product(rest[k], column[k], value);
        }
    }
    apply_reflections(qr, f, true);
}

static scalar *place_of(const brt_qr *qr, int32_t u) {
    return u < qr->tall ? &qr->by_rows[u] : &qr->by_columns[qr->nodes.column_of[u - qr->tall]];
}

static void solve_vector(const brt_qr *qr) {
    const size_t lower_bytes = (size_t)qr->nodes.n * sizeof *qr->vector;
    for (int32_t u = 0; u < qr->pattern->n; u++) {
        *place_of(qr, u) = qr->scales[u] * qr->vector[u];
    }
    memset(qr->by_rows + qr->tall, 0, lower_bytes);
    for (int32_t s = 0; s < qr->nodes.count; s++) {
        go_forward(qr, &qr->fronts[s]);
    }
    memset(qr->by_columns, 0, lower_bytes);
    for (int32_t s = qr->nodes.count - 1; s >= 0; s--) {
        go_backward(qr, &qr->fronts[s]);
    }
    for (int32_t u = 0; u < qr->pattern->n; u++) {
        qr->vector[u] = qr->scales[u] * *place_of(qr, u);
    }
}

berth_status brt_qr_solve(void *self, brt_op op, brt_dense b, brt_dense x, berth_error *error) {
    (void)op;
    const brt_qr *qr = self;
    const brt_dense on_host = brt_vector((double *)qr->vector, b.rows);
    for (int v = 0; v < b.cols; v++) {
        brt_export(qr->queue, brt_vector_of(b, v), on_host);
        solve_vector(qr);
        brt_import(qr->queue, on_host, brt_vector_of(x, v));
    }
    return brt_queue_status(qr->queue, error);
}

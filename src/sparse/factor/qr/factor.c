/* Multifrontal QR: each front takes its own rows of B and what its children left of theirs. A
 * column that makes no pivot is delayed to the parent, so a front is allocated when it is known.
 *
 * T. A. Davis, "Algorithm 915, SuiteSparseQR: multifrontal multithreaded rank-revealing sparse QR
 * factorization", ACM Trans. Math. Softw. 38(1), 2011, 8:1-8:22.
 * D. J. Pierce and J. G. Lewis, "Sparse multifrontal rank revealing QR factorization", SIAM J.
 * Matrix Anal. Appl. 18(1), 1997, 159-180. */
#include "base/memory.h"
#include "os/cancel.h"
#include "sparse/factor/qr/state.h"

#include <stdlib.h>
#include <string.h>

static bool is_present(const brt_qr *qr, int32_t row) {
    return row < qr->tall || qr->values[qr->pattern->colptr[row]] != 0;
}

static int32_t add_column(brt_qr *qr, int32_t column, int32_t count) {
    if (qr->positions[column] >= 0) {
        return count;
    }
    qr->positions[column] = count;
    qr->columns[count] = column;
    return count + 1;
}

static int compare_columns(const void *a, const void *b) {
    return *(const int32_t *)a - *(const int32_t *)b;
}

/* Lists the columns in order, which puts the delayed ones first, and counts the rows. */
static brt_qr_front find_shape(brt_qr *qr, int32_t s) {
    brt_qr_front shape = {0};
    for (int32_t row = qr->first_rows[s]; row >= 0; row = qr->next_rows[row]) {
        shape.rows += is_present(qr, row);
        BRT_EACH_QR_ENTRY (e, qr, row) {
            shape.cols = add_column(qr, brt_qr_column_of(qr, e), shape.cols);
        }
    }
    for (int32_t c = qr->first_children[s]; c >= 0; c = qr->next_children[c]) {
        const brt_qr_front *child = &qr->fronts[c];
        shape.rows += child->steps - child->pivots;
        for (int32_t j = child->pivots; j < child->cols; j++) {
            shape.cols = add_column(qr, child->column_ids[j], shape.cols);
        }
    }
    qsort(qr->columns, (size_t)shape.cols, sizeof *qr->columns, compare_columns);
    for (int32_t j = 0; j < shape.cols; j++) {
        qr->positions[qr->columns[j]] = j;
    }
    return shape;
}

/* The last factor's memory serves if it is enough. */
static bool allocate(brt_qr_front *f, brt_qr_front shape) {
    const int64_t values = (int64_t)shape.rows * shape.cols;
    const int64_t bytes = values * (int64_t)sizeof(scalar) +
                          ((int64_t)shape.rows + shape.cols) * (int64_t)sizeof(double) +
                          (shape.rows + 2 * (int64_t)shape.cols) * (int64_t)sizeof(int32_t);
    if (!f->values || f->bytes < bytes) {
        brt_free(f->values);
        f->values = brt_allocate(f->bytes = bytes, 1);
    }
    *f = (brt_qr_front){shape.rows, shape.cols, .bytes = f->bytes, .values = f->values};
    if (f->values) {
        memset(f->values, 0, (size_t)bytes);
        f->scales = (double *)(f->values + values);
        f->row_sizes = f->scales + f->cols;
        f->row_ids = (int32_t *)(f->row_sizes + f->rows);
        f->column_ids = f->row_ids + f->rows;
        f->ends = f->column_ids + f->cols;
    }
    return f->values;
}

/* Rows are sorted by their first columns, so that each column ends early. The first pass counts
 * those that start in each column, and the second places them. */
static void take_own_rows(const brt_qr *qr, int32_t s, brt_qr_front *f, bool places) {
    for (int32_t row = qr->first_rows[s]; row >= 0; row = qr->next_rows[row]) {
        if (!is_present(qr, row)) {
            continue;
        }
        int32_t first = f->cols;
        BRT_EACH_QR_ENTRY (e, qr, row) {
            first = (int32_t)brt_min(first, qr->positions[brt_qr_column_of(qr, e)]);
        }
        const int32_t i = f->ends[first]++;
        if (places) {
            BRT_EACH_QR_ENTRY (e, qr, row) {
                brt_qr_column(f, qr->positions[brt_qr_column_of(qr, e)])[i] = qr->values[e];
            }
            f->row_ids[i] = row;
            f->row_sizes[i] = qr->sizes[row];
        }
    }
}

static void take_contribution(const brt_qr *qr, const brt_qr_front *child, brt_qr_front *f,
                              bool places) {
    int32_t *targets = qr->columns;
    int32_t first = f->cols;
    for (int32_t k = child->cols - 1; k >= child->pivots; k--) {
        first = (int32_t)brt_min(first, qr->positions[child->column_ids[k]]);
        targets[k] = k < child->steps ? f->ends[first]++ : -1;
    }
    for (int32_t j = child->pivots; places && j < child->cols; j++) {
        const scalar *from = brt_qr_column(child, j);
        scalar *to = brt_qr_column(f, qr->positions[child->column_ids[j]]);
        for (int32_t k = child->pivots; k <= j && k < child->steps; k++) {
            to[targets[k]] = from[k];
        }
        if (j < child->steps) {
            f->row_ids[targets[j]] = child->row_ids[j];
            f->row_sizes[targets[j]] = child->row_sizes[j];
        }
    }
}

static void take_rows(const brt_qr *qr, int32_t s, brt_qr_front *f, bool places) {
    take_own_rows(qr, s, f, places);
    for (int32_t c = qr->first_children[s]; c >= 0; c = qr->next_children[c]) {
        take_contribution(qr, &qr->fronts[c], f, places);
    }
}

static bool factor_front(brt_qr *qr, int32_t s) {
    brt_qr_front *f = &qr->fronts[s];
    if (!allocate(f, find_shape(qr, s))) {
        return false;
    }
    int32_t candidates = 0;
    for (int32_t j = 0; j < f->cols; j++) {
        f->column_ids[j] = qr->columns[j];
        candidates += qr->columns[j] < qr->nodes.first[s + 1];
    }
    take_rows(qr, s, f, false);
    for (int32_t j = 0, start = 0; j < f->cols; j++) {
        const int32_t count = f->ends[j];
        f->ends[j] = start;
        start += count;
    }
    take_rows(qr, s, f, true);
    for (int32_t j = 0; j < f->cols; j++) {
        qr->positions[f->column_ids[j]] = -1;
    }
    brt_factor_qr_front(f, candidates, &qr->rule, qr->norms);
    return !brt_is_cancelled();
}

berth_status brt_qr_factor(void *self, brt_pivot_stats *stats, berth_error *error) {
    brt_qr *qr = self;
    const brt_dense values = brt_vector(qr->resident_values, qr->pattern->entries);
    *stats = brt_no_pivots;
    stats->first_not_finite = brt_first_not_finite(qr->queue, values) < 0 ? -1 : 0;
    brt_export(qr->queue, values, brt_vector((double *)qr->values, values.rows));
    berth_status status = brt_queue_status(qr->queue, error);
    if (status || stats->first_not_finite == 0) {
        return status;
    }
    brt_qr_scale(qr);
    for (int32_t j = 0; j < qr->nodes.n; j++) {
        qr->positions[j] = -1;
    }
    brt_phase phase;
    brt_begin_phase(&phase, "factor", qr->progress);
    brt_advance_phase(0);
    stats->perturbed = qr->nodes.n;
    for (int32_t s = 0; !status && s < qr->nodes.count; s++) {
        phase.done = (double)qr->nodes.first[s] / qr->nodes.n;
        status = factor_front(qr, s) ? BERTH_OK : brt_stopped(error, "the QR factor");
        stats->perturbed -= qr->fronts[s].pivots;
    }
    return brt_end_phase(&phase, status, error);
}

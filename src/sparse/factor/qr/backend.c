/* Planning a multifrontal QR. Its tree is that of M with T's rows eliminated first, and each row
 * enters the front of its first column. */
#include "base/memory.h"
#include "os/cancel.h"
#include "sparse/factor/qr/state.h"

/* A front of so few pivots costs more to assemble than to factor. */
enum { FEW_PIVOTS = 8 };

static bool should_merge(const brt_block *child, const brt_block *parent, const void *context) {
    (void)context;
    const int64_t pivots = child->pivots + parent->pivots;
    const int64_t zeros = child->zeros + parent->zeros +
                          (int64_t)child->pivots * (parent->pivots + parent->below - child->below);
    return zeros * (pivots <= FEW_PIVOTS ? 1 : 4) <= pivots * (pivots / 2 + parent->below);
}

static void destroy(void *self) {
    brt_qr *qr = self;
    for (int32_t s = 0; qr->fronts && s < qr->nodes.count; s++) {
        brt_free(qr->fronts[s].values);
    }
    brt_free(qr->fronts);
    brt_free(qr->first_rows);
    brt_free(qr->next_rows);
    brt_free(qr->first_children);
    brt_free(qr->next_children);
    brt_supernodes_free(&qr->nodes);
    brt_arena_free(&qr->memory);
    brt_free(qr);
}

/* Rows are leaves, so the tree without them is still in postorder. */
static bool group_columns(brt_qr *qr, const brt_symbolic *whole, int threads) {
    const int32_t n = whole->n - qr->tall;
    brt_symbolic tree = {n, BRT_NEW(int32_t, n), BRT_NEW(int32_t, n),
                         .counts = BRT_NEW(int32_t, n)};
    int32_t *renumbered = qr->next_rows; /* which is made afterwards */
    bool done = tree.order && tree.parent && tree.counts;
    for (int32_t k = whole->n - 1, j = n; done && k >= 0; k--) {
        if (whole->order[k] >= qr->tall) {
            renumbered[k] = --j;
            tree.order[j] = whole->order[k] - qr->tall;
            tree.parent[j] = whole->parent[k] < 0 ? -1 : renumbered[whole->parent[k]];
            tree.counts[j] = whole->counts[k];
        }
    }
    done = done && brt_group_columns(&tree, NULL, should_merge, NULL, threads, &qr->nodes) &&
           (qr->nodes.column_of = BRT_NEW(int32_t, n));
    for (int32_t j = 0; done && j < n; j++) {
        qr->nodes.column_of[qr->nodes.order[j]] = j;
    }
    brt_symbolic_free(&tree);
    return done;
}

/* Counts each front's own rows too. */
static void link_fronts(brt_qr *qr) {
    const brt_supernodes *nodes = &qr->nodes;
    for (int32_t s = 0; s < nodes->count; s++) {
        qr->first_rows[s] = qr->first_children[s] = -1;
    }
    for (int32_t s = nodes->count - 1; s >= 0; s--) {
        if (nodes->parent[s] >= 0) {
            qr->next_children[s] = qr->first_children[nodes->parent[s]];
            qr->first_children[nodes->parent[s]] = s;
        }
    }
    for (int32_t row = qr->pattern->n - 1; row >= 0; row--) {
        int32_t first = nodes->n;
        BRT_EACH_QR_ENTRY (e, qr, row) {
            first = (int32_t)brt_min(first, brt_qr_column_of(qr, e));
        }
        if (first < nodes->n) {
            const int32_t s = brt_line_of(nodes->first, nodes->count, first);
            qr->next_rows[row] = qr->first_rows[s];
            qr->first_rows[s] = row;
            qr->fronts[s].rows += row < qr->tall;
        }
    }
}

/* For full rank, no damping and no delays. */
static void predict(brt_qr *qr, brt_needs *needs) {
    const brt_supernodes *nodes = &qr->nodes;
    for (int32_t s = 0; s < nodes->count; s++) {
        const int64_t rows = qr->fronts[s].rows;
        const int64_t pivots = nodes->first[s + 1] - nodes->first[s];
        const int64_t cols = pivots + nodes->row_starts[s + 1] - nodes->row_starts[s];
        const int64_t steps = brt_min(rows, cols);
        needs->stored_entries += rows * cols;
        needs->host_bytes += (rows * cols + 2 * (rows + cols)) * (int64_t)sizeof *qr->values +
                             (int64_t)sizeof *qr->fronts;
        needs->flops += (double)rows * (double)(cols * steps);
        if (nodes->parent[s] >= 0) {
            qr->fronts[nodes->parent[s]].rows += (int32_t)brt_max(steps - pivots, 0);
        }
    }
}

static void plan_work_space(brt_qr *qr) {
    const int32_t n = qr->pattern->n;
    qr->memory = (brt_arena){.failure = &qr->queue->failure};
    BRT_DECLARE(&qr->memory, BRT_SPACE, qr->values, qr->pattern->entries);
    BRT_DECLARE(&qr->memory, BRT_SPACE, qr->scales, n);
    BRT_DECLARE(&qr->memory, BRT_SPACE, qr->sizes, n);
    BRT_DECLARE(&qr->memory, BRT_SPACE, qr->positions, n - qr->tall);
    BRT_DECLARE(&qr->memory, BRT_SPACE, qr->columns, n - qr->tall);
    BRT_DECLARE(&qr->memory, BRT_SPACE, qr->norms, n - qr->tall);
    BRT_DECLARE(&qr->memory, BRT_SPACE, qr->vector, n);
    BRT_DECLARE(&qr->memory, BRT_SPACE, qr->by_rows, n);
    BRT_DECLARE(&qr->memory, BRT_SPACE, qr->by_columns, n - qr->tall);
    BRT_DECLARE(&qr->memory, BRT_SPACE, qr->in_front, n);
}

static berth_status plan(const brt_factor_spec *spec, const brt_symbolic *symbolic, void **self,
                         brt_needs *needs, berth_error *error) {
    brt_qr *qr = *self = BRT_NEW(brt_qr, 1);
    if (!qr) {
        return brt_no_memory(error, "the plan");
    }
    *qr = (brt_qr){.queue = spec->matrix->queue,
                   .pattern = spec->pattern,
                   .tall = spec->matrix->form->tall,
                   .rule = {1 / spec->rule.most_growth, spec->rule.threshold, spec->threads},
                   .progress = spec->progress,
                   .given_scales = spec->scales,
                   .next_rows = BRT_NEW(int32_t, symbolic->n)};
    if (!qr->next_rows || !group_columns(qr, symbolic, spec->threads) ||
        !(qr->fronts = BRT_NEW_ZEROED(brt_qr_front, qr->nodes.count)) ||
        !(qr->first_rows = BRT_NEW(int32_t, qr->nodes.count)) ||
        !(qr->first_children = BRT_NEW(int32_t, qr->nodes.count)) ||
        !(qr->next_children = BRT_NEW(int32_t, qr->nodes.count))) {
        return brt_stopped(error, "the plan");
    }
    link_fronts(qr);
    plan_work_space(qr);
    *needs = (brt_needs){.host_bytes = brt_arena_bytes(&qr->memory)};
    predict(qr, needs);
    return brt_queue_status(qr->queue, error);
}

static berth_status reserve(void *self, const double *values, const double *row_norms,
                            berth_error *error) {
    (void)row_norms;
    brt_qr *qr = self;
    qr->resident_values = values;
    return brt_arena_reserve(&qr->memory, error);
}

const brt_factor_ops BRT_TYPED(brt_qr_factor_ops) = {.plan = plan,
                                                     .reserve = reserve,
                                                     .factor = brt_qr_factor,
                                                     .solve = brt_qr_solve,
                                                     .destroy = destroy};

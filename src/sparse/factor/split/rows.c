/* The simplicial pivots on the CPU. Row i of L and U is that of M less Σ Lᵢₖ Uₖ over its entries of
 * L, gathered in a dense row.
 *
 * F. G. Gustavson, "Some basic techniques for solving sparse systems of linear equations", in
 * Sparse Matrices and their Applications, Plenum, 1972, 41-52. */
#include "sparse/factor/split/state.h"

#include "sparse/linalg/host_kernels.h"

#include <float.h>

/* One matrix's. `row` needs no clearing, since every entry of a row is loaded, fill included. */
typedef struct {
    const int32_t *columns;
    const int32_t *upper_starts;
    scalar *entries;
    scalar *row;
} elimination;

static inline void load(elimination e, int32_t first, int32_t end) {
    for (int32_t k = first; k < end; k++) {
        e.row[e.columns[k]] = e.entries[k];
    }
}

static inline void subtract_earlier_rows(elimination e, int32_t first, int32_t end) {
    load(e, first, end);
    for (int32_t k = first; k < end; k++) {
        const int32_t pivot = e.columns[k];
        const scalar multiplier = e.entries[k] = e.row[pivot];
        for (int32_t u = e.upper_starts[pivot], stop = e.upper_starts[pivot + 1]; u < stop; u++) {
            e.row[e.columns[u]] = minus_product(e.row[e.columns[u]], multiplier, e.entries[u]);
        }
    }
}

/* Says whether it has replaced a pivot. */
static bool eliminate_simplicial(const brt_split_factor *self, elimination e, scalar *values) {
    const brt_split split = *self->split;
    const double limit = brt_pivot_limit(&self->spec.rule);
    const double replacement = BRT_SIMPLICIAL_REPLACEMENT;
    scalar *pivots = values + self->layout.pivots;
    scalar *inverses = values + self->layout.inverses;
    bool has_replaced = false;
    for (int32_t i = 0; i < split.simplicial; i++) {
        const int32_t lower_end = split.sums.rowptr[i + 1];
        const int32_t upper = e.upper_starts[i];
        const int32_t upper_end = e.upper_starts[i + 1];
        scalar inverse;
        if (split.lower_starts[i] < lower_end) {
            load(e, upper, upper_end);
            e.row[i] = pivots[i];
            subtract_earlier_rows(e, split.lower_starts[i], lower_end);
            inverse = invert_pivot(pivots[i] = e.row[i], limit, replacement);
            for (int32_t k = upper; k < upper_end; k++) {
                e.entries[k] = mul(e.row[e.columns[k]], inverse);
            }
        } else {
            inverse = invert_pivot(pivots[i], limit, replacement);
            for (int32_t k = upper; k < upper_end; k++) {
                e.entries[k] = mul(e.entries[k], inverse);
            }
        }
        for (int32_t k = split.sums.rowptr[i]; k < lower_end; k++) {
            e.entries[k] = mul(e.entries[k], inverse);
        }
        inverses[i] = inverse;
        has_replaced |= magnitude(pivots[i]) <= limit;
    }
    return has_replaced;
}

static void update_cores(const brt_split_factor *self, elimination e, scalar *values) {
    const brt_split *split = self->split;
    const brt_csr core = split->core;
    scalar *row = e.row + split->simplicial;
    for (int32_t i = 0; i < core.n; i++) {
        const int32_t first = split->lower_starts[split->simplicial + i];
        const int32_t end = split->sums.rowptr[split->simplicial + i + 1];
        if (first == end) {
            continue;
        }
        for (int32_t k = core.rowptr[i]; k < core.rowptr[i + 1]; k++) {
            row[core.columns[k]] = values[core.value_index[k]];
        }
        subtract_earlier_rows(e, first, end);
        for (int32_t k = core.rowptr[i]; k < core.rowptr[i + 1]; k++) {
            values[core.value_index[k]] = row[core.columns[k]];
        }
        values[self->layout.upper + core.value_index[core.rowptr[i]]] = row[i];
    }
}

/* Separate sums, so that the compiler takes several values at once. */
static double add_sizes(const scalar *values, int64_t count) {
    enum { LANES = 8 };
    double sums[LANES] = {0};
    int64_t k = 0;
    for (; k + LANES <= count; k += LANES) {
        for (int lane = 0; lane < LANES; lane++) {
            sums[lane] += magnitude(values[k + lane]);
        }
    }
    double sum = 0;
    for (int lane = 0; lane < LANES; lane++) {
        sum += sums[lane] + (k + lane < count ? magnitude(values[k + lane]) : 0);
    }
    return isnan(sum) ? INFINITY : sum;
}

static void eliminate_members(void *context, int64_t first, int64_t end, int thread) {
    const brt_split_factor *self = context;
    const brt_split *split = self->split;
    const brt_split_layout at = self->layout;
    for (int64_t member = first; member < end; member++) {
        scalar *values = (scalar *)self->values + member * at.end;
        const elimination e = {split->sums.columns, split->sums.rowptr + split->n, values + at.sums,
                               (scalar *)self->rows + (int64_t)thread * split->n};
        const bool has_replaced = eliminate_simplicial(self, e, values);
        update_cores(self, e, values);
        self->sizes[member] =
            fmax(add_sizes(values + at.pivots, at.end - at.pivots), has_replaced ? DBL_MAX : 0);
    }
}

void BRT_TYPED(brt_eliminate_rows)(brt_split_factor *self) {
    const int64_t terms = (int64_t)self->split->products + self->split->sums.entries;
    brt_share_out(&self->factor_throttle, self->spec.batch, terms * self->spec.batch,
                  eliminate_members, self);
}

typedef struct {
    const brt_split_factor *factor;
    brt_op op;
    const brt_sum *first;
    const brt_sum *end;
    brt_dense x;
} substitution;

static void substitute_vectors(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const substitution s = *(const substitution *)context;
    const int32_t *columns = s.factor->split->sums.columns;
    for (int64_t vector = first; vector < end; vector++) {
        const scalar *entries = (const scalar *)s.factor->values +
                                vector / s.x.cols * s.factor->layout.end + s.factor->layout.sums;
        scalar *x = (scalar *)s.x.base + brt_vector_of(s.x, (int)vector).at.offset;
        for (const brt_sum *sum = s.first; s.op == BRT_PLAIN && sum < s.end; sum++) {
            scalar value = x[sum->target];
            for (int32_t k = sum->first; k < sum->end; k++) {
                value = minus_product(value, entries[k], x[columns[k]]);
            }
            x[sum->target] = value;
        }
        for (const brt_sum *after = s.end; s.op != BRT_PLAIN && after > s.first; after--) {
            const brt_sum sum = after[-1];
            const scalar value = x[sum.target];
            for (int32_t k = sum.first; k < sum.end; k++) {
                x[columns[k]] = minus_product(x[columns[k]], entries[k], value);
            }
        }
    }
}

void BRT_TYPED(brt_subtract_rows)(brt_split_factor *self, brt_op op, int32_t segment, brt_dense x) {
    substitution s = {self, op, self->sums + self->segment_starts[segment],
                      self->sums + self->segment_starts[segment + 1], x};
    const int64_t vectors = (int64_t)x.cols * x.batch;
    brt_share_out(&self->solve_throttle, vectors, (s.end - s.first) * vectors, substitute_vectors,
                  &s);
}

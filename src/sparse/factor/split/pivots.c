/* The test of the simplicial pivots, on the host. Each row of U is divided by its pivot, so its
 * largest entry is the growth that threshold pivoting bounds. */
#include "sparse/factor/split/state.h"

#include "base/memory.h"

/* Once a factor has fallen short, a core does better than a pivot beyond these. The second is above
 * any that the driver may take for the rounding error of a singular matrix. */
#define WEAK_GROWTH HARMLESS_GROWTH
#define WEAK_PIVOT 1e-6

/* No pivot with a smaller inverse counts as small. */
#define HARMLESS_SIZE 1e9

/* Of a static factor, only the pivots are wanted, unless an entry is not finite. */
typedef struct {
    berth_scalar type;
    const double *pivots;
    const double *entries; /* or NULL */
    double *copy;
} host_values;

static berth_status fetch(const brt_split_factor *self, int member, bool wants_entries,
                          host_values *values, berth_error *error) {
    const brt_split_layout at = self->layout;
    const int64_t first = member * at.end + at.pivots;
    const int64_t count = (wants_entries ? at.end : at.inverses) - at.pivots;
    brt_queue *queue = self->queue;
    *values = (host_values){.type = brt_queue_type(queue)};
    if (queue->gpu) {
        if (!(values->copy = BRT_NEW(double, brt_doubles(queue, count)))) {
            return brt_no_memory(error, "a copy of the pivots");
        }
        brt_get(queue, self->values, brt_bytes(queue, first), values->copy,
                brt_bytes(queue, count));
    }
    values->pivots = values->copy ? values->copy : self->values + brt_doubles(queue, first);
    values->entries =
        wants_entries ? values->pivots + brt_doubles(queue, at.sums - at.pivots) : NULL;
    return brt_queue_status(self->queue, error);
}

/* NaN counts as infinite. */
static double size_at(const host_values *values, const double *array, int32_t index) {
    const double size = brt_magnitude(brt_read_number(values->type, array, index));
    return isnan(size) ? INFINITY : size;
}

static double largest_in(const brt_split *split, const host_values *values, int32_t line) {
    const int32_t *rowptr = split->sums.rowptr;
    double most = 0;
    for (int32_t k = rowptr[line]; values->entries && k < rowptr[line + 1]; k++) {
        most = join(MAXIMISES, most, size_at(values, values->entries, k));
    }
    return most;
}

static void name_first(int32_t *first, bool is_one, int32_t unknown) {
    *first = *first < 0 && is_one ? unknown : *first;
}

static void count_pivots(const brt_split_factor *self, host_values values, brt_pivot_stats *stats) {
    const brt_split *split = self->split;
    const brt_pivot_rule *rule = &self->spec.rule;
    for (int32_t i = 0; i < split->simplicial; i++) {
        double pivot = size_at(&values, values.pivots, i);
        const int outcome = settle_pivot(&pivot, 1, 0, rule->threshold, rule->replacement);
        const double growth = largest_in(split, &values, split->n + i);
        stats->regularised += outcome == PIVOT_REGULARISED;
        stats->failed +=
            rule->most_growth > 0 && (growth > rule->most_growth || outcome == PIVOT_PERTURBED);
        name_first(&stats->first_small, outcome == PIVOT_SMALL, i);
        name_first(&stats->first_not_finite, outcome == PIVOT_NOT_FINITE || isinf(growth), i);
    }
    for (int32_t i = 0; values.entries && i < split->n; i++) {
        name_first(&stats->first_not_finite, isinf(largest_in(split, &values, i)), i);
    }
}

berth_status brt_count_simplicial(const brt_split_factor *self, int member, brt_pivot_stats *stats,
                                  berth_error *error) {
    const brt_pivot_rule *rule = &self->spec.rule;
    const double size = self->sizes[member];
    *stats = brt_no_pivots;
    if (size < (rule->most_growth > 0 ? fmin(rule->most_growth, HARMLESS_SIZE) : HARMLESS_SIZE)) {
        return BERTH_OK;
    }
    host_values values;
    const berth_status status =
        fetch(self, member, rule->most_growth > 0 || isinf(size), &values, error);
    if (!status) {
        count_pivots(self, values, stats);
    }
    brt_free(values.copy);
    return status;
}

berth_status brt_mark_weak_pivots(void *state, bool only_failed, bool *is_weak, int32_t *count,
                                  berth_error *error) {
    const brt_split_factor *self = state;
    const brt_split *split = self->split;
    const double allowed = self->spec.rule.most_growth > 0 ? self->spec.rule.most_growth : INFINITY;
    const double most_growth = only_failed ? allowed : fmin(allowed, WEAK_GROWTH);
    const double least_pivot = only_failed ? NEGLIGIBLE_PIVOT : WEAK_PIVOT;
    host_values values;
    const berth_status status = fetch(self, 0, true, &values, error);
    *count = 0;
    for (int32_t i = 0; !status && i < split->simplicial; i++) {
        if (size_at(&values, values.pivots, i) <= least_pivot ||
            largest_in(split, &values, split->n + i) > most_growth) {
            is_weak[split->unknowns[i]] = true;
            ++*count;
        }
    }
    brt_free(values.copy);
    return status;
}

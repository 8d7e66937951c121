/* The permutation σ that maximises Π |A(σ(j), j)|, by shortest augmenting paths. The scales are the
 * dual variables: no scaled entry is above one, and matched ones are one. An auction starts it,
 * which in a large matrix may leave a matched entry a tenth lower. I. S. Duff and J. Koster, "On
 * algorithms for permuting large entries to the diagonal of a sparse matrix", SIAM J. Matrix Anal.
 * Appl. 22(4), 2001, 973-996. */
#include "base/memory.h"
#include "os/cancel.h"
#include "sparse/analysis/transform/auction.h"
#include "sparse/analysis/transform/relax.h"

#include <math.h>

/* A column that no path may enter: it is settled in this search, or led nowhere in an earlier one.
 */
enum { OPEN, SETTLED, DEAD_END };

typedef struct {
    brt_scaling *scaling;
    int32_t *row_of;
    int32_t *column_of;
    double *plain; /* the columns' scales before an auction, or NULL */

    double *distances;
    int32_t *reached_from; /* a row */
    char *states;
    int32_t *touched; /* the columns whose distance is finite */
    int32_t touched_count;
    brt_offers offers;
    brt_offer best; /* the nearest free column */
} matcher;

static void join_up(matcher *m, int32_t row, int32_t column) {
    m->row_of[column] = row;
    m->column_of[row] = column;
}

static void match_greedily(matcher *m) {
    const brt_matrix *a = m->scaling->matrix;
    for (int32_t i = 0; i < a->n; i++) {
        m->distances[i] = INFINITY;
        for (int32_t k = a->rows.rowptr[i]; m->column_of[i] < 0 && k < a->rows.rowptr[i + 1]; k++) {
            if (m->row_of[a->rows.columns[k]] < 0 && brt_slack(m->scaling, i, k) == 0) {
                join_up(m, i, a->rows.columns[k]);
            }
        }
    }
}

static void scan_row(matcher *m, int32_t row, double distance) {
    const brt_matrix *a = m->scaling->matrix;
    for (int32_t k = a->rows.rowptr[row]; k < a->rows.rowptr[row + 1]; k++) {
        brt_offer item = {distance + brt_slack(m->scaling, row, k), a->rows.columns[k]};
        int32_t j = item.column;
        if (item.distance >= m->best.distance || item.distance >= m->distances[j] ||
            m->states[j] != OPEN) {
            continue;
        }
        if (isinf(m->distances[j])) {
            m->touched[m->touched_count++] = j;
        }
        m->distances[j] = item.distance;
        m->reached_from[j] = row;
        if (m->row_of[j] < 0) {
            m->best = item;
        } else {
            brt_push_offer(&m->offers, item);
        }
    }
}

static void find_path(matcher *m, int32_t root) {
    m->best = (brt_offer){INFINITY, -1};
    m->offers.count = m->touched_count = 0;
    scan_row(m, root, 0);
    while (m->offers.count > 0 && m->offers.heap[0].distance < m->best.distance) {
        brt_offer nearest = brt_pop_offer(&m->offers);
        if (m->states[nearest.column] == OPEN) {
            m->states[nearest.column] = SETTLED;
            scan_row(m, m->row_of[nearest.column], nearest.distance);
        }
    }
}

/* Says whether the row found a column. */
static bool augment(matcher *m, int32_t root) {
    find_path(m, root);
    bool found = m->best.column >= 0;
    for (int32_t t = 0; t < m->touched_count; t++) {
        int32_t j = m->touched[t];
        if (found && m->states[j] == SETTLED) {
            double gain = m->best.distance - m->distances[j];
            m->scaling->columns[j] -= gain;
            m->scaling->rows[m->row_of[j]] += gain;
        }
        m->states[j] = found ? OPEN : DEAD_END;
        m->distances[j] = INFINITY;
    }
    m->scaling->rows[root] += found ? m->best.distance : 0;
    for (int32_t column = m->best.column; column >= 0;) {
        int32_t row = m->reached_from[column];
        int32_t freed = m->column_of[row];
        join_up(m, row, column);
        column = freed;
    }
    return found;
}

static berth_status match_rows(matcher *m, berth_error *error) {
    const int32_t n = m->scaling->matrix->n;
    bool is_whole = true;
    if (!brt_start_matching(m->scaling, m->row_of, m->column_of, &m->plain)) {
        return brt_stopped(error, "the matching");
    }
    match_greedily(m);
    for (int32_t row = 0; row < n; row++) {
        if (m->column_of[row] < 0) {
            is_whole &= augment(m, row);
            if (brt_is_cancelled()) {
                return brt_stopped(error, "the matching");
            }
        }
    }
    if (!is_whole) {
        return brt_equilibrate(m->scaling, false, error);
    }
    return !m->plain || brt_relax_scales(m->scaling, m->row_of, m->plain, &m->offers)
               ? BERTH_OK
               : brt_stopped(error, "the matching");
}

berth_status brt_match(brt_scaling *scaling, int32_t *row_of, berth_error *error) {
    int32_t n = scaling->matrix->n;
    matcher m = {.scaling = scaling,
                 .row_of = row_of,
                 .column_of = BRT_NEW(int32_t, n),
                 .distances = BRT_NEW(double, n),
                 .reached_from = BRT_NEW(int32_t, n),
                 .states = BRT_NEW_ZEROED(char, n),
                 .touched = BRT_NEW(int32_t, n),
                 .offers.heap = BRT_NEW(brt_offer, scaling->matrix->rows.entries)};
    bool has_room =
        m.column_of && m.distances && m.reached_from && m.states && m.touched && m.offers.heap;
    berth_status status = has_room ? match_rows(&m, error) : brt_no_memory(error, "the matching");
    brt_free(m.plain);
    brt_free(m.column_of);
    brt_free(m.distances);
    brt_free(m.reached_from);
    brt_free(m.states);
    brt_free(m.touched);
    brt_free(m.offers.heap);
    return status;
}

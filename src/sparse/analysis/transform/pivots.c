/* Choosing pivots from the matrix's own entries, before any elimination. */
#include "sparse/analysis/transform/pivots.h"

#include "base/memory.h"
#include "sparse/analysis/transform/scaling.h"

#include <math.h>

/* A scaled diagonal entry of this size can be a pivot by itself. */
#define FIRM_DIAGONAL 0.01

#define LARGEST_EXPONENT 1000

bool brt_plain_pivots(int32_t n, brt_pivots *pivots) {
    *pivots = (brt_pivots){.n = n,
                           .of = BRT_NEW(brt_pivot, n),
                           .row_scales = BRT_NEW(double, n),
                           .column_scales = BRT_NEW(double, n),
                           .first_dropped = -1};
    if (!pivots->of || !pivots->row_scales || !pivots->column_scales) {
        return false;
    }
    for (int32_t u = 0; u < n; u++) {
        pivots->of[u] = (brt_pivot){.row = u, .partner = -1, .after = -1, .own = 1};
        pivots->row_scales[u] = pivots->column_scales[u] = 1;
    }
    return true;
}

void brt_pivots_free(brt_pivots *pivots) {
    brt_free(pivots->of);
    brt_free(pivots->row_scales);
    brt_free(pivots->column_scales);
    brt_free(pivots->order);
    *pivots = (brt_pivots){0};
}

static double power_of_two(double exponent) {
    return ldexp(1, (int)rint(fmax(-LARGEST_EXPONENT, fmin(exponent, LARGEST_EXPONENT))));
}

static void take_scales(const brt_scaling *scaling, brt_pivots *pivots) {
    bool is_symmetric = scaling->matrix->form.is_symmetric;
    for (int32_t u = 0; u < pivots->n; u++) {
        double mean = (scaling->rows[u] + scaling->columns[u]) / 2;
        pivots->row_scales[u] = power_of_two(is_symmetric ? mean : scaling->rows[u]);
        pivots->column_scales[u] = power_of_two(is_symmetric ? mean : scaling->columns[u]);
    }
}

bool brt_scaled_pivots(const brt_stored_matrix *matrix, brt_pivots *pivots) {
    brt_scaling scaling = {0};
    bool done = brt_plain_pivots(matrix->n, pivots) && brt_scaling_start(matrix, &scaling) &&
                brt_equilibrate(&scaling, true);
    if (done) {
        take_scales(&scaling, pivots);
    }
    brt_scaling_free(&scaling);
    return done;
}

static double diagonal_size(const brt_stored_matrix *a, const brt_pivots *pivots, int32_t u) {
    return fabs(a->values[a->diagonals[u]]) * pivots->row_scales[u] * pivots->row_scales[u];
}

/* Elimination changes the pair before its turn comes, so no one angle is right. Angles that differ
 * from pair to pair at least keep a regular matrix from cancelling exactly. */
static void pair_up(const brt_stored_matrix *a, brt_pivots *pivots, int32_t u, int32_t v) {
    bool u_leads = diagonal_size(a, pivots, u) >= diagonal_size(a, pivots, v);
    int32_t first = u_leads ? u : v;
    int32_t second = u_leads ? v : u;
    if (diagonal_size(a, pivots, second) >= FIRM_DIAGONAL) {
        return;
    }
    double angle = diagonal_size(a, pivots, first) >= FIRM_DIAGONAL
                       ? 0
                       : 0.6 + 0x1p-64 * 0.4 * (double)brt_scramble((uint64_t)first);
    pivots->of[first] = (brt_pivot){first, second, -1, cos(angle), sin(angle)};
    pivots->of[second] = (brt_pivot){second, first, first, cos(angle), -sin(angle)};
    pivots->pairs++;
}

/* Pairs up the unknowns along the matching from `u`, and erases it there. */
static void pair_along(const brt_stored_matrix *a, brt_pivots *pivots, int32_t *next, int32_t u) {
    for (int32_t before = -1; u >= 0;) {
        int32_t v = next[u];
        next[u] = -1;
        if (v < 0 || v == u) {
            pivots->of[u].after = diagonal_size(a, pivots, u) < FIRM_DIAGONAL ? before : -1;
            return;
        }
        pair_up(a, pivots, u, v);
        u = next[v];
        next[v] = -1;
        before = v;
    }
}

/* Opens a cycle after its firmest diagonal entry, which an odd cycle then leaves single. */
static int32_t open_cycle(const brt_stored_matrix *a, const brt_pivots *pivots, int32_t *next,
                          int32_t start) {
    int32_t last = start;
    for (int32_t u = next[start]; u != start; u = next[u]) {
        last = diagonal_size(a, pivots, u) > diagonal_size(a, pivots, last) ? u : last;
    }
    int32_t first = next[last];
    next[last] = -1;
    return first;
}

/* The matching falls into cycles and, for a singular matrix, paths from the rows left over. */
static void find_pairs(const brt_stored_matrix *a, int32_t *row_of, const bool *is_taken,
                       brt_pivots *pivots) {
    for (int32_t u = 0; u < a->n; u++) {
        if (!is_taken[u]) {
            pair_along(a, pivots, row_of, u);
        }
    }
    for (int32_t u = 0; u < a->n; u++) {
        if (row_of[u] >= 0) {
            pair_along(a, pivots, row_of, open_cycle(a, pivots, row_of, u));
        }
    }
}

static void assign_rows(const int32_t *row_of, const bool *is_taken, brt_pivots *pivots) {
    for (int32_t u = 0, spare = 0; u < pivots->n; u++) {
        while (row_of[u] < 0 && is_taken[spare]) {
            spare++;
        }
        pivots->of[u].row = row_of[u] < 0 ? spare++ : row_of[u];
    }
}

bool brt_matched_pivots(const brt_stored_matrix *matrix, brt_pivots *pivots) {
    brt_scaling scaling = {0};
    int32_t *row_of = BRT_NEW(int32_t, matrix->n);
    bool *is_taken = BRT_NEW_ZEROED(bool, matrix->n);
    bool done = brt_plain_pivots(matrix->n, pivots) && row_of && is_taken &&
                brt_scaling_start(matrix, &scaling) && brt_match(&scaling, row_of);
    if (done) {
        take_scales(&scaling, pivots);
        for (int32_t u = 0; u < matrix->n; u++) {
            if (row_of[u] >= 0) {
                is_taken[row_of[u]] = true;
            }
        }
        if (matrix->form.is_symmetric) {
            find_pairs(matrix, row_of, is_taken, pivots);
        } else {
            assign_rows(row_of, is_taken, pivots);
        }
    }
    brt_scaling_free(&scaling);
    brt_free(row_of);
    brt_free(is_taken);
    return done;
}

enum { NOBODY_WAITS = -1, PLACED = -2 };

/* `waiting` holds, for an unknown that is not placed yet, the single one that must follow it. */
static int32_t *place_group(const brt_pivots *pivots, int32_t u, int32_t *waiting, int32_t *next) {
    const brt_pivot *pivot = &pivots->of[u];
    bool follows = pivot->partner >= 0 && pivot->after == pivot->partner;
    int32_t members[2] = {follows ? pivot->partner : u, follows ? u : pivot->partner};
    int32_t singles[2] = {NOBODY_WAITS, NOBODY_WAITS};
    for (int m = 0; m < 2 && members[m] >= 0; m++) {
        *next++ = members[m];
        singles[m] = waiting[members[m]];
        waiting[members[m]] = PLACED;
    }
    for (int m = 0; m < 2; m++) {
        if (singles[m] >= 0) {
            *next++ = singles[m];
        }
    }
    return next;
}

bool brt_arrange_pivots(const brt_pivots *pivots, const int32_t *order, int32_t *arranged) {
    int32_t *waiting = BRT_NEW(int32_t, pivots->n);
    if (!waiting) {
        return false;
    }
    for (int32_t u = 0; u < pivots->n; u++) {
        waiting[u] = NOBODY_WAITS;
    }
    for (int32_t k = 0; k < pivots->n; k++) {
        int32_t u = order[k];
        const brt_pivot *pivot = &pivots->of[u];
        if (pivot->partner < 0 && pivot->after >= 0 && waiting[pivot->after] != PLACED) {
            waiting[pivot->after] = u;
        } else if (waiting[u] != PLACED) {
            arranged = place_group(pivots, u, waiting, arranged);
        }
    }
    brt_free(waiting);
    return true;
}

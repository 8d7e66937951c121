/* Choosing pivots from the matrix's own entries, before any elimination. */
#include "sparse/analysis/transform/transform.h"

#include "base/memory.h"
#include "sparse/analysis/transform/augmented.h"
#include "sparse/analysis/transform/scaling.h"

#include <math.h>
#include <string.h>

/* A scaled diagonal entry of this size can be a pivot by itself. */
#define FIRM_DIAGONAL 0.01

#define LARGEST_EXPONENT 1000

typedef struct {
    const brt_matrix *matrix;
    const double *values;
} valued_matrix;

/* R = C = I. */
static bool start_transform(int32_t n, brt_transform *transform) {
    *transform = (brt_transform){.n = n,
                                 .row_of = BRT_NEW(int32_t, n),
                                 .row_scales = BRT_NEW(double, n),
                                 .column_scales = BRT_NEW(double, n),
                                 .row_norms = BRT_NEW(double, n),
                                 .partners = BRT_NEW(int32_t, n),
                                 .leaders = BRT_NEW(int32_t, n)};
    if (!transform->row_of || !transform->row_scales || !transform->column_scales ||
        !transform->row_norms || !transform->partners || !transform->leaders) {
        return false;
    }
    for (int32_t u = 0; u < n; u++) {
        transform->row_of[u] = u;
        transform->row_scales[u] = transform->column_scales[u] = transform->row_norms[u] = 1;
        transform->partners[u] = transform->leaders[u] = -1;
    }
    return true;
}

void brt_transform_free(brt_transform *transform) {
    brt_free(transform->row_of);
    brt_free(transform->row_scales);
    brt_free(transform->column_scales);
    brt_free(transform->partners);
    brt_free(transform->leaders);
    brt_free(transform->row_norms);
    brt_pattern_free(&transform->pattern);
    brt_split_free(&transform->split);
    brt_map *maps[] = {&transform->values, &transform->left[0], &transform->left[1],
                       &transform->right[0], &transform->right[1]};
    for (size_t i = 0; i < BRT_LENGTH(maps); i++) {
        brt_free(maps[i]->sources);
        brt_free(maps[i]->weights);
    }
    *transform = (brt_transform){0};
}

void brt_take_scales(const brt_transform *from, brt_transform *to) {
    const size_t bytes = (size_t)from->n * sizeof(double);
    to->stage = from->stage;
    to->is_stiff = from->is_stiff;
    memcpy(to->row_scales, from->row_scales, bytes);
    memcpy(to->column_scales, from->column_scales, bytes);
    memcpy(to->row_norms, from->row_norms, bytes);
}

static double power_of_two(double exponent) {
    return ldexp(1, (int)rint(fmax(-LARGEST_EXPONENT, fmin(exponent, LARGEST_EXPONENT))));
}

/* They multiply the transform's own scales, which are alike for rows and columns until then. */
static void apply_scaling(const brt_scaling *scaling, brt_transform *transform) {
    const bool is_symmetric = scaling->matrix->is_symmetric;
    for (int32_t u = 0; u < transform->n; u++) {
        const double prior = logb(transform->row_scales[u]);
        const double mean = (scaling->rows[u] + scaling->columns[u]) / 2;
        transform->row_scales[u] = power_of_two(prior + (is_symmetric ? mean : scaling->rows[u]));
        transform->column_scales[u] =
            power_of_two(prior + (is_symmetric ? mean : scaling->columns[u]));
    }
}

static double diagonal_size(const valued_matrix *a, const brt_transform *transform, int32_t u) {
    return fabs(a->values[a->matrix->diagonals[u]]) * transform->row_scales[u] *
           transform->row_scales[u];
}

static void pair_up(const valued_matrix *a, brt_transform *transform, int32_t u, int32_t v) {
    bool u_leads = diagonal_size(a, transform, u) >= diagonal_size(a, transform, v);
    int32_t first = u_leads ? u : v;
    int32_t second = u_leads ? v : u;
    if (diagonal_size(a, transform, second) >= FIRM_DIAGONAL) {
        return;
    }
    transform->partners[first] = second;
    transform->partners[second] = transform->leaders[second] = first;
}

/* Pairs up the unknowns along the matching from `u`, and erases it there. */
static void pair_along(const valued_matrix *a, brt_transform *transform, int32_t *next, int32_t u) {
    for (int32_t before = -1; u >= 0;) {
        int32_t v = next[u];
        next[u] = -1;
        if (v < 0 || v == u) {
            transform->leaders[u] = diagonal_size(a, transform, u) < FIRM_DIAGONAL ? before : -1;
            return;
        }
        pair_up(a, transform, u, v);
        u = next[v];
        next[v] = -1;
        before = v;
    }
}

/* Opens a cycle after its firmest diagonal entry, which an odd cycle then leaves single. */
static int32_t open_cycle(const valued_matrix *a, const brt_transform *transform, int32_t *next,
                          int32_t start) {
    int32_t last = start;
    for (int32_t u = next[start]; u != start; u = next[u]) {
        last = diagonal_size(a, transform, u) > diagonal_size(a, transform, last) ? u : last;
    }
    int32_t first = next[last];
    next[last] = -1;
    return first;
}

/* The matching falls into cycles and, for a singular matrix, paths from the rows left over. */
static void find_pairs(const valued_matrix *a, int32_t *row_of, const bool *is_taken,
                       brt_transform *transform) {
    for (int32_t u = 0; u < transform->n; u++) {
        if (!is_taken[u]) {
            pair_along(a, transform, row_of, u);
        }
    }
    for (int32_t u = 0; u < transform->n; u++) {
        if (row_of[u] >= 0) {
            pair_along(a, transform, row_of, open_cycle(a, transform, row_of, u));
        }
    }
}

static void assign_rows(const int32_t *row_of, const bool *is_taken, brt_transform *transform) {
    for (int32_t u = 0, spare = 0; u < transform->n; u++) {
        while (row_of[u] < 0 && is_taken[spare]) {
            spare++;
        }
        transform->row_of[u] = row_of[u] < 0 ? spare++ : row_of[u];
    }
}

static berth_status match(const valued_matrix *request, brt_scaling *scaling,
                          brt_transform *transform, berth_error *error) {
    int32_t *row_of = BRT_NEW(int32_t, transform->n);
    bool *is_taken = BRT_NEW_ZEROED(bool, transform->n);
    const berth_status status = row_of && is_taken ? brt_match(scaling, row_of, error)
                                                   : brt_no_memory(error, "the matching");
    if (!status) {
        apply_scaling(scaling, transform);
        for (int32_t u = 0; u < transform->n; u++) {
            if (row_of[u] >= 0) {
                is_taken[row_of[u]] = true;
            }
        }
        if (request->matrix->is_symmetric) {
            find_pairs(request, row_of, is_taken, transform);
        } else {
            assign_rows(row_of, is_taken, transform);
        }
    }
    brt_free(row_of);
    brt_free(is_taken);
    return status;
}

static berth_status choose_by_entries(const valued_matrix *request, brt_transform_stage stage,
                                      brt_transform *transform, berth_error *error) {
    brt_scaling scaling;
    berth_status status;
    if (!brt_scaling_start(request->matrix, request->values, transform->row_scales, &scaling)) {
        status = brt_no_memory(error, "the scaling");
    } else if (stage == BRT_MATCHED) {
        status = match(request, &scaling, transform, error);
    } else if (!(status = brt_equilibrate(&scaling, true, error))) {
        apply_scaling(&scaling, transform);
    }
    brt_scaling_free(&scaling);
    return status;
}

berth_status brt_choose_transform(const brt_matrix *matrix, const double *values,
                                  brt_transform_stage stage, brt_transform *transform,
                                  berth_error *error) {
    const valued_matrix a = {matrix, values};
    if (!start_transform(matrix->n, transform)) {
        return brt_no_memory(error, "the choice of pivots");
    }
    transform->stage = stage;
    if (stage != BRT_AUGMENTED) {
        return choose_by_entries(&a, stage, transform, error);
    }
    brt_scale_augmented(matrix, values, transform);
    return BERTH_OK;
}

enum { NOBODY_WAITS = -1, PLACED = -2 };

/* `waiting` holds, for an unknown that is not placed yet, the single one that must follow it. */
static int32_t *place_group(const brt_transform *transform, int32_t u, int32_t *waiting,
                            int32_t *next) {
    const int32_t partner = transform->partners[u];
    const bool follows = partner >= 0 && transform->leaders[u] == partner;
    int32_t members[2] = {follows ? partner : u, follows ? u : partner};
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

bool brt_arrange_pivots(const brt_transform *transform, const int32_t *order, int32_t *arranged) {
    int32_t *waiting = BRT_NEW(int32_t, transform->n);
    if (!waiting) {
        return false;
    }
    for (int32_t u = 0; u < transform->n; u++) {
        waiting[u] = NOBODY_WAITS;
    }
    for (int32_t k = 0; k < transform->n; k++) {
        int32_t u = order[k];
        const int32_t leader = transform->leaders[u];
        if (transform->partners[u] < 0 && leader >= 0 && waiting[leader] != PLACED) {
            waiting[leader] = u;
        } else if (waiting[u] != PLACED) {
            arranged = place_group(transform, u, waiting, arranged);
        }
    }
    brt_free(waiting);
    return true;
}

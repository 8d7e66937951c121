/* Assembling K = [P Aᵀ; A 0], and checking that P is semidefinite. */
#include "conic/solver.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "os/threads.h"

#include <math.h>

/* P passes if adding this share of each row's magnitudes to its diagonal makes it definite. That
 * covers entries that were rounded to six digits. The second share is of P's largest entry. */
#define ROW_SLACK 5e-6
#define MATRIX_SLACK 1e-13

enum { PARTS = 256 };

void brt_kkt_free(brt_kkt *kkt) {
    brt_free(kkt->starts);
    brt_free(kkt->rows);
    brt_free(kkt->values);
    *kkt = (brt_kkt){0};
}

berth_matrix brt_kkt_matrix(const brt_kkt *kkt, int32_t size) {
    return (berth_matrix){.rows = size,
                          .cols = size,
                          .kind = BERTH_SYMMETRIC,
                          .triangle = BERTH_LOWER,
                          .starts = kkt->starts,
                          .indices = kkt->rows};
}

static bool reserve_entries(brt_kkt *matrix, int64_t entries) {
    matrix->rows = BRT_NEW(int32_t, entries);
    matrix->values = BRT_NEW(double, entries);
    return matrix->rows && matrix->values;
}

static berth_conic_matrix view_of(const brt_kkt *matrix, int32_t m, int32_t n) {
    return (berth_conic_matrix){matrix->values, matrix->rows, matrix->starts, m, n};
}

/* The result is sorted, with duplicates summed. With `has_diagonal`, the matrix is an upper
 * triangle, and each column of the result starts with its diagonal. */
static bool transpose(const berth_conic_matrix *from, bool has_diagonal, brt_kkt *to) {
    int32_t *next = BRT_NEW(int32_t, from->m);
    int32_t *starts = to->starts = BRT_NEW_ZEROED(int32_t, (int64_t)from->m + 1);
    if (!next || !starts) {
        brt_free(next);
        return false;
    }
    for (int32_t i = 0; i < from->m; i++) {
        next[i] = has_diagonal ? i : -1; /* the last column that was counted */
        starts[i + 1] = has_diagonal;
    }
    for (int32_t j = 0; j < from->n && from->p; j++) {
        for (int32_t at = from->p[j]; at < from->p[j + 1]; at++) {
            starts[from->i[at] + 1] += next[from->i[at]] != j;
            next[from->i[at]] = j;
        }
    }
    for (int32_t i = 0; i < from->m; i++) {
        starts[i + 1] += starts[i];
    }
    const bool has_room = reserve_entries(to, starts[from->m]);
    for (int32_t i = 0; i < from->m && has_room; i++) {
        next[i] = starts[i] + has_diagonal;
        if (has_diagonal) {
            to->rows[starts[i]] = i;
            to->values[starts[i]] = 0;
        }
    }
    for (int32_t j = 0; j < from->n && from->p && has_room; j++) {
        for (int32_t at = from->p[j]; at < from->p[j + 1]; at++) {
            const int32_t i = from->i[at];
            if (next[i] == starts[i] || to->rows[next[i] - 1] != j) {
                to->rows[next[i]] = j;
                to->values[next[i]++] = 0;
            }
            to->values[next[i] - 1] += from->x[at];
        }
    }
    brt_free(next);
    return has_room;
}

static bool is_sorted(const berth_conic_matrix *a) {
    bool ascends = true;
    for (int32_t j = 0; j < a->n; j++) {
        for (int32_t at = a->p[j] + 1; at < a->p[j + 1]; at++) {
            ascends &= a->i[at - 1] < a->i[at];
        }
    }
    return ascends;
}

static bool sort_columns(const berth_conic_matrix *a, brt_kkt *sorted) {
    brt_kkt by_rows = {0};
    bool has_room = transpose(a, false, &by_rows);
    const berth_conic_matrix view = view_of(&by_rows, a->n, a->m);
    has_room = has_room && transpose(&view, false, sorted);
    brt_kkt_free(&by_rows);
    return has_room;
}

/* Takes `shifted`, P's lower triangle with the slack on its diagonal, to a Cholesky factorisation.
 */
static berth_status check_by_factoring(const brt_kkt *shifted, int32_t n,
                                       const berth_conic_settings *settings, berth_error *error) {
    const berth_matrix matrix = brt_kkt_matrix(shifted, n);
    const berth_options options = {.size = sizeof options,
                                   .device = "cpu",
                                   .threads = settings->threads,
                                   .expected_factorisations = 1,
                                   .expected_solves = 1,
                                   .progress = settings->progress,
                                   .progress_context = settings->progress_context,
                                   .method = BERTH_METHOD_LDL,
                                   .pivoting = BERTH_PIVOTING_NEVER,
                                   .refuse_tiny_pivots = 1};
    berth_solver *solver;
    int64_t inertia[3] = {0};
    berth_error cause;
    berth_status status = berth_analyse(&matrix, &options, &solver, &cause);
    status = status ? status : berth_factor(solver, shifted->values, &cause);
    status = status ? status : berth_inertia(solver, 0, inertia, &cause);
    berth_solver_free(solver);
    if (status && status != BERTH_FAILED_PIVOT) {
        return brt_fail(error, status, "%s", cause.message);
    }
    return inertia[0] == n ? BERTH_OK
                           : brt_fail(error, BERTH_BAD_OPTION,
                                      "P is not positive semidefinite: it has a negative "
                                      "eigenvalue, so the problem is not convex");
}

/* A dominant diagonal spares the factorisation. That is of the matrix scaled to a unit diagonal. */
static berth_status check_semidefinite(const brt_kkt *p, int32_t n,
                                       const berth_conic_settings *settings, berth_error *error) {
    double *sums = BRT_NEW_ZEROED(double, n);
    if (!sums) {
        return brt_no_memory(error, "the check of P");
    }
    double largest = 0;
    for (int32_t j = 0; j < n; j++) {
        for (int32_t at = p->starts[j]; at < p->starts[j + 1]; at++) {
            const double size = fabs(p->values[at]);
            largest = size > largest ? size : largest;
            sums[j] += size;
            sums[p->rows[at]] += at > p->starts[j] ? size : 0;
        }
    }
    bool is_dominant = true;
    berth_status status = BERTH_OK;
    for (int32_t j = 0; j < n && !status; j++) {
        const double own = p->values[p->starts[j]];
        const double shifted = own + ROW_SLACK * sums[j] + MATRIX_SLACK * largest;
        is_dominant &= shifted >= sums[j] - fabs(own);
        sums[j] = shifted;
        if (shifted < 0) {
            status = brt_fail(error, BERTH_BAD_OPTION,
                              "P is not positive semidefinite: P[%d, %d] is %g, so the problem is "
                              "not convex",
                              j, j, own);
        }
    }
    if (!status && !is_dominant) {
        const brt_kkt unit = {p->starts, p->rows, BRT_NEW(double, p->starts[n])};
        for (int32_t j = 0; j < n && unit.values; j++) {
            for (int32_t at = p->starts[j]; at < p->starts[j + 1]; at++) {
                unit.values[at] =
                    p->rows[at] == j ? 1 : p->values[at] / sqrt(sums[j]) / sqrt(sums[p->rows[at]]);
            }
        }
        status = unit.values ? check_by_factoring(&unit, n, settings, error)
                             : brt_no_memory(error, "the check of P");
        brt_free(unit.values);
    }
    brt_free(sums);
    return status;
}

typedef struct {
    const brt_kkt *p;
    const berth_conic_matrix *a;
    brt_kkt *kkt;
} joining;

static int32_t start_of(const joining *blocks, int32_t j) {
    const int32_t inside = (int32_t)brt_min(j, blocks->a->n);
    return blocks->p->starts[inside] + blocks->a->p[inside] + (j - inside);
}

/* The first column that starts at or after that share of the entries. */
static int32_t column_at(const joining *blocks, int64_t part) {
    int32_t low = 0;
    int32_t high = blocks->a->n + blocks->a->m;
    const int64_t entry = start_of(blocks, high) * part / PARTS;
    while (low < high) {
        const int32_t middle = low + (high - low) / 2;
        if (start_of(blocks, middle) < entry) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static void join_parts(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const joining *blocks = context;
    const brt_kkt p = *blocks->p;
    const berth_conic_matrix a = *blocks->a;
    const brt_kkt kkt = *blocks->kkt;
    const int32_t end_column = column_at(blocks, end);
    for (int32_t j = column_at(blocks, first); j < end_column; j++) {
        int32_t count = kkt.starts[j] = start_of(blocks, j);
        if (j >= a.n) {
            kkt.rows[count] = j;
            kkt.values[count] = 0;
            continue;
        }
        for (int32_t at = p.starts[j]; at < p.starts[j + 1]; at++) {
            kkt.rows[count] = p.rows[at];
            kkt.values[count++] = p.values[at];
        }
        for (int32_t at = a.p[j]; at < a.p[j + 1]; at++) {
            kkt.rows[count] = a.n + a.i[at];
            kkt.values[count++] = a.x[at];
        }
    }
}

static bool join_blocks(const brt_kkt *p, const berth_conic_matrix *a, int threads, brt_kkt *kkt) {
    joining blocks = {p, a, kkt};
    const int32_t size = a->n + a->m;
    const int32_t entries = start_of(&blocks, size);
    kkt->starts = BRT_NEW(int32_t, size + 1);
    if (!kkt->starts || !reserve_entries(kkt, entries)) {
        return false;
    }
    brt_throttle throttle = {.threads = brt_thread_count(threads)};
    berth_private_share_out(&throttle, PARTS, entries, join_parts, &blocks);
    kkt->starts[size] = entries;
    return true;
}

berth_status brt_assemble_kkt(const berth_conic_data *data, const berth_conic_settings *settings,
                              brt_kkt *kkt, berth_error *error) {
    const int32_t n = data->n;
    const berth_conic_matrix upper = data->P ? *data->P : (berth_conic_matrix){.m = n, .n = n};
    if ((int64_t)n + data->m + data->A->p[n] + (upper.p ? upper.p[n] : 0) > INT32_MAX) {
        return brt_fail(error, BERTH_WRONG_SIZE, "P and A have more than %d entries in all",
                        INT32_MAX - n - data->m);
    }
    brt_kkt p = {0};
    brt_kkt sorted = {0};
    const bool must_sort = !is_sorted(data->A);
    bool has_room = transpose(&upper, true, &p) && (!must_sort || sort_columns(data->A, &sorted));
    const berth_status status =
        has_room && data->P ? check_semidefinite(&p, n, settings, error) : BERTH_OK;
    const berth_conic_matrix a = must_sort ? view_of(&sorted, data->m, n) : *data->A;
    has_room = has_room && (status || join_blocks(&p, &a, settings->threads, kkt));
    brt_kkt_free(&p);
    brt_kkt_free(&sorted);
    return has_room ? status : brt_no_memory(error, "the KKT matrix");
}

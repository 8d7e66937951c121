/* Householder QR of a front, in panels. Column pivoting reveals the rank, and with row pivoting
 * keeps each row's errors in proportion to that row, whatever its weight.
 *
 * M. T. Heath, "Some extensions of an algorithm for sparse linear least squares problems", SIAM J.
 * Sci. Stat. Comput. 3(2), 1982, 223-237.
 * A. J. Cox and N. J. Higham, "Stability of Householder QR factorization for weighted least squares
 * problems", Numerical Analysis 1997, Pitman Research Notes in Mathematics 380, 1998, 57-73. */
#include "sparse/factor/qr/front.h"

#include "base/numbers.h"
#include "os/cancel.h"
#include "os/pool.h"

#include <string.h>

enum { PANEL = 32, TOGETHER = 4, LANES = 4, LEAST_THREADED_WORK = 1 << 19 };

/* A squared norm that subtraction has brought to this share of itself is found afresh. */
#define STALE_NORM 1e-6

/* A squared norm this small may have lost its terms. */
#define UNDERFLOW_NORM 1e-280

#define INLINED static inline __attribute__((always_inline))

/* Sums in lanes have a fixed order, and the compiler can still give them to vector instructions. */
INLINED void add_products(const scalar *restrict v, const scalar *restrict a, int64_t stride,
                          int32_t length, const int count, scalar *sums) {
    scalar lanes[TOGETHER][LANES] = {{0}};
    int32_t i = 0;
    for (; i + LANES <= length; i += LANES) {
        for (int c = 0; c < count; c++) {
            for (int l = 0; l < LANES; l++) {
                lanes[c][l] =
                    plus_product(lanes[c][l], conjugate_if(1, v[i + l]), a[c * stride + i + l]);
            }
        }
    }
    for (int c = 0; c < count; c++) {
        sums[c] = (lanes[c][0] + lanes[c][2]) + (lanes[c][1] + lanes[c][3]);
        for (int32_t rest = i; rest < length; rest++) {
            sums[c] = plus_product(sums[c], conjugate_if(1, v[rest]), a[c * stride + rest]);
        }
    }
}

INLINED void reflect(const brt_qr_front *f, int32_t k, scalar *columns, const int count) {
    const scalar *restrict v = brt_qr_column(f, k) + k + 1;
    const int32_t length = f->ends[k] - k - 1;
    scalar sums[TOGETHER];
    add_products(v, columns + k + 1, f->rows, length, count, sums);
    for (int c = 0; c < count; c++) {
        scalar *restrict a = columns + (int64_t)c * f->rows + k;
        const scalar step = f->scales[k] * (a[0] + sums[c]);
        a[0] -= step;
        for (int32_t i = 0; step != 0 && i < length; i++) {
            a[i + 1] = minus_product(a[i + 1], step, v[i]);
        }
    }
}

/* Applies the reflections from `first` up to `end` to at most TOGETHER columns. */
INLINED void reflect_group(const brt_qr_front *f, int32_t first, int32_t end, scalar *columns,
                           int count) {
    for (int32_t k = first; k < end; k++) {
        if (count == TOGETHER) {
            reflect(f, k, columns, TOGETHER);
        }
        for (int64_t c = 0; count < TOGETHER && c < count; c++) {
            reflect(f, k, columns + c * f->rows, 1);
        }
    }
}

#ifdef __x86_64__
/* Without fused multiplications it gives the same bits. */
__attribute__((target("avx2"))) static void reflect_avx2(const brt_qr_front *f, int32_t first,
                                                         int32_t end, scalar *columns, int count) {
    reflect_group(f, first, end, columns, count);
}
#endif

static void reflect_columns(const brt_qr_front *f, int32_t first, int32_t end, scalar *columns,
                            int count) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) {
        reflect_avx2(f, first, end, columns, count);
        return;
    }
#endif
    reflect_group(f, first, end, columns, count);
}

void brt_reflect(const brt_qr_front *front, int32_t k, scalar *vector) {
    reflect_columns(front, k, k + 1, vector, 1);
}

typedef struct {
    brt_qr_front *front;
    int32_t first_step;
    int32_t end_step;
    int32_t first_column;
    int32_t end_column;
    const int32_t *interchanges; /* for each step, the row that its own changed places with */
} update;

#define SWAP(a, b)                      \
    do {                                \
        const __typeof__(a) kept = (a); \
        (a) = (b);                      \
        (b) = kept;                     \
    } while (0)

static void interchange(const update *u, int32_t first, int32_t end) {
    for (int32_t j = first; j < end; j++) {
        scalar *column = brt_qr_column(u->front, j);
        for (int32_t k = u->first_step; k < u->end_step; k++) {
            SWAP(column[k], column[u->interchanges[k - u->first_step]]);
        }
    }
}

static void update_groups(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const update *u = context;
    for (int64_t group = first; group < end; group++) {
        const int32_t j = u->first_column + (int32_t)group * TOGETHER;
        const int32_t count = (int32_t)brt_min(u->end_column - j, TOGETHER);
        if (u->interchanges) {
            interchange(u, j, j + count);
        }
        reflect_columns(u->front, u->first_step, u->end_step, brt_qr_column(u->front, j), count);
    }
}

static void run_update(update u, int threads) {
    const int32_t columns = u.end_column - u.first_column;
    const int64_t work = (int64_t)columns * (u.end_step - u.first_step) *
                         (u.front->ends[u.first_step] - u.first_step);
    brt_parallel_for(work < LEAST_THREADED_WORK ? 1 : threads, brt_divide_up(columns, TOGETHER),
                     BRT_EVEN_RANGES, update_groups, &u);
}

static double squared_norm(const brt_qr_front *f, int32_t j, int32_t end) {
    const scalar *column = brt_qr_column(f, j) + f->steps;
    scalar sum;
    add_products(column, column, 0, end - f->steps, 1, &sum);
    return real_part(sum) > UNDERFLOW_NORM ? real_part(sum) : 0;
}

static bool is_dependent(const brt_qr_front *f, int32_t j, int32_t end, double tolerance) {
    const scalar *column = brt_qr_column(f, j);
    double sum = 0;
    for (int32_t i = f->steps; i < end && sum <= tolerance * tolerance; i++) {
        sum += real_product(column[i] / f->row_sizes[i], column[i] / f->row_sizes[i]);
    }
    return sum <= tolerance * tolerance;
}

static void swap_columns(brt_qr_front *f, int32_t a, int32_t b, double *norms) {
    for (int32_t i = 0; a != b && i < f->rows; i++) {
        SWAP(brt_qr_column(f, a)[i], brt_qr_column(f, b)[i]);
    }
    SWAP(f->column_ids[a], f->column_ids[b]);
    SWAP(f->ends[a], f->ends[b]);
    SWAP(norms[a], norms[b]);
}

/* Brings the next column's largest entry to the diagonal, in the panel's columns, and makes the
 * reflection that clears the others. Returns that entry's row. */
static int32_t make_reflection(brt_qr_front *f, int32_t first, int32_t last, int32_t end) {
    const int32_t k = f->steps;
    scalar *column = brt_qr_column(f, k);
    int32_t row = k;
    for (int32_t i = k + 1; i < end; i++) {
        row = magnitude(column[i]) > magnitude(column[row]) ? i : row;
    }
    interchange(&(update){f, k, k + 1, .interchanges = &row}, first, last);
    SWAP(f->row_ids[k], f->row_ids[row]);
    SWAP(f->row_sizes[k], f->row_sizes[row]);

    const scalar largest = column[k];
    const double modulus = brt_hypot(real_part(largest), imaginary_part(largest));
    const double norm = sqrt(squared_norm(f, k, end));
    f->ends[k] = norm > 0 ? end : k + 1;
    f->scales[k] = norm > 0 ? 1 + modulus / norm : 0;
    column[k] = norm > 0 ? -largest / modulus * norm : 0;
    const scalar reciprocal = norm > 0 ? inverse_of(largest - column[k]) : 0;
    double mixed = f->row_sizes[k];
    for (int32_t i = k + 1; i < f->ends[k]; i++) {
        column[i] = mul(column[i], reciprocal);
        const double size = magnitude(column[i]) * f->row_sizes[i];
        mixed = size > mixed ? size : mixed;
    }
    for (int32_t i = k; i < f->ends[k]; i++) {
        const double size = i == k ? mixed : magnitude(column[i]) * mixed;
        f->row_sizes[i] = size > f->row_sizes[i] ? size : f->row_sizes[i];
    }
    f->steps++;
    return row;
}

/* Brings the longest of the panel's remaining columns to the front, and says whether it will do. */
static bool choose_column(brt_qr_front *f, int32_t last, int32_t end, double least_norm,
                          const brt_qr_rule *rule, double *norms) {
    int32_t best = f->steps;
    for (int32_t j = f->steps + 1; j < last; j++) {
        best = norms[j] > norms[best] ? j : best;
    }
    swap_columns(f, f->steps, best, norms);
    return norms[f->steps] > 0 && norms[f->steps] >= least_norm &&
           !is_dependent(f, f->steps, end, rule->tolerance);
}

/* Factors the columns up to `last`: with `norms`, only as far as they make pivots. An interchange
 * reaches the earlier reflections too, so all of them may have to end further down. */
static void factor_panel(brt_qr_front *f, int32_t last, double least_norm, const brt_qr_rule *rule,
                         double *norms) {
    const int32_t first = f->steps;
    int32_t end = first + 1;
    for (int32_t j = first; j < last; j++) {
        end = (int32_t)brt_max(end, f->ends[j]);
    }
    int32_t interchanges[PANEL];
    double found = 0; /* the largest norm when they were last found */
    while (f->steps < last && f->steps < f->rows &&
           (!norms || choose_column(f, last, end, least_norm, rule, norms))) {
        const int32_t k = f->steps;
        end = (int32_t)brt_max(end, k + 1);
        interchanges[k - first] = make_reflection(f, first, last, end);
        run_update((update){f, k, k + 1, k + 1, last, NULL}, rule->threads);
        double largest = 0;
        for (int32_t j = k + 1; norms && j < last; j++) {
            norms[j] -= real_product(brt_qr_column(f, j)[k], brt_qr_column(f, j)[k]);
            largest = fmax(largest, norms[j]);
        }
        found = norms ? fmax(found, norms[k]) : 0;
        if (norms && largest < STALE_NORM * found) {
            for (int32_t j = k + 1; j < last; j++) {
                norms[j] = squared_norm(f, j, end);
            }
            found = 0;
        }
    }
    const update rest = {f, first, f->steps, last, f->cols, interchanges};
    run_update(rest, rule->threads);
    interchange(&rest, 0, first);
    for (int32_t j = 0; j < f->cols; j++) {
        const bool is_identity = j < f->steps && f->scales[j] == 0;
        f->ends[j] = is_identity ? j + 1 : (int32_t)brt_max(f->ends[j], end);
    }
}

/* Finds the norms of the columns that stay, and returns how many candidates went. */
static int32_t drop_dependent(brt_qr_front *f, int32_t candidates, double tolerance,
                              double *norms) {
    int32_t to = f->steps;
    for (int32_t j = f->steps; j < f->cols; j++) {
        norms[to] = squared_norm(f, j, (int32_t)brt_max(f->ends[j], f->steps));
        if (j < candidates && (norms[to] == 0 || is_dependent(f, j, f->ends[j], tolerance))) {
            continue;
        }
        if (to < j) {
            memcpy(brt_qr_column(f, to), brt_qr_column(f, j), (size_t)f->rows * sizeof *f->values);
            f->column_ids[to] = f->column_ids[j];
            f->ends[to] = f->ends[j];
        }
        to++;
    }
    const int32_t dropped = f->cols - to;
    f->cols = to;
    return dropped;
}

static double largest_of(const double *norms, int32_t first, int32_t end) {
    double largest = 0;
    for (int32_t j = first; j < end; j++) {
        largest = norms[j] > largest ? norms[j] : largest;
    }
    return largest;
}

void brt_factor_qr_front(brt_qr_front *f, int32_t candidates, const brt_qr_rule *rule,
                         double *norms) {
    const double share = rule->threshold * rule->threshold;
    while (f->steps < candidates && !brt_is_cancelled()) {
        candidates -= drop_dependent(f, candidates, rule->tolerance, norms);
        const double least_norm = share * largest_of(norms, f->steps, f->cols);
        int32_t last = f->steps;
        for (int32_t j = f->steps; j < candidates && last < f->steps + PANEL; j++) {
            if (norms[j] >= least_norm) {
                swap_columns(f, last++, j, norms);
            }
        }
        if (last == f->steps) {
            break;
        }
        factor_panel(f, last, share * largest_of(norms, last, f->cols), rule, norms);
    }
    f->pivots = f->steps;
    while (f->steps < brt_min(f->rows, f->cols) && !brt_is_cancelled()) {
        factor_panel(f, (int32_t)brt_min(f->steps + PANEL, f->cols), 0, rule, NULL);
    }
}

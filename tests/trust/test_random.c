/* Seeded random systems of every kind: each gives an error or an answer that holds up.
 *
 * usage: test-random [COUNT [DEVICE]] */
#include "sparse/systems.h"

#include <lapacke.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define WELL_CONDITIONED 1e8

typedef enum {
    QUASI_DEFINITE,
    INDEFINITE,
    UNSYMMETRIC,
    BADLY_SCALED,
    SINGULAR,
    TINY,
    KINDS
} system_kind;

static const char *const kind_names[] = {"quasi-definite", "indefinite", "unsymmetric",
                                         "badly scaled",   "singular",   "n = 0 or 1"};

typedef struct {
    int64_t n;
    bool is_symmetric;
    double *a; /* dense, row after row */
} dense;

static int count = 600;
static const char *device = "cpu";
static uint64_t state_of_random;

static double uniform(void) {
    state_of_random = state_of_random * 6364136223846793005U + 1442695040888963407U;
    return (double)(state_of_random >> 11) * 0x1p-53;
}

static int64_t below(int64_t limit) {
    return (int64_t)(uniform() * (double)limit);
}

/* Small whole numbers cancel exactly, which real ones never do. */
static double entry(bool is_whole) {
    return (below(2) ? 1 : -1) * (is_whole ? (double)(1 + below(3)) : 0.1 + uniform());
}

static void put(dense *m, int64_t row, int64_t column, double value) {
    m->a[row * m->n + column] = value;
    if (m->is_symmetric) {
        m->a[column * m->n + row] = value;
    }
}

static void make_quasi_definite(dense *m) {
    int64_t positive = below(m->n + 1);
    for (int64_t i = 0; i < m->n; i++) {
        double sum = pow(10, -6 * uniform());
        for (int64_t j = 0; j < m->n; j++) {
            sum += j != i && (j < positive) == (i < positive) ? fabs(m->a[i * m->n + j]) : 0;
        }
        put(m, i, i, i < positive ? sum : -sum);
    }
}

static void scale_badly(dense *m) {
    for (int64_t i = 0; i < m->n; i++) {
        double row = pow(10, 16 * uniform() - 8);
        double column = m->is_symmetric ? row : pow(10, 16 * uniform() - 8);
        for (int64_t j = 0; j < m->n; j++) {
            m->a[i * m->n + j] *= row;
            m->a[j * m->n + i] *= column;
        }
    }
}

/* One row becomes a copy of another, or empty. */
static void make_singular(dense *m) {
    int64_t from = below(m->n);
    int64_t to = (from + 1 + below(m->n - 1)) % m->n;
    double share = (double)below(2);
    for (int64_t j = 0; j < m->n; j++) {
        put(m, to, j, share * m->a[from * m->n + j]);
    }
    put(m, to, to, share * m->a[from * m->n + to]);
}

static dense make_system(system_kind kind) {
    dense m = {.n = kind == TINY ? below(2) : 2 + below(below(8) ? 30 : 150),
               .is_symmetric = kind <= INDEFINITE || (kind != UNSYMMETRIC && below(2))};
    m.a = held(m.n * m.n, sizeof *m.a);
    bool is_whole = below(3) == 0;
    double share_on_diagonal = uniform();
    int64_t shift = below(m.n);
    for (int64_t i = 0, per_row = below(5); i < m.n; i++) {
        put(&m, i, i, uniform() < share_on_diagonal ? entry(is_whole) : 0);
        put(&m, i, (i + shift) % m.n, kind == TINY && !below(4) ? 0 : entry(is_whole));
        for (int64_t k = 0; k < per_row && kind != TINY; k++) {
            put(&m, i, below(m.n), entry(is_whole));
        }
    }
    if (kind == QUASI_DEFINITE) {
        make_quasi_definite(&m);
    } else if (kind == BADLY_SCALED) {
        scale_badly(&m);
    } else if (kind == SINGULAR) {
        make_singular(&m);
    }
    return m;
}

static berth_matrix as_triplets(const dense *m) {
    int32_t *rows = held(m->n * m->n, sizeof *rows);
    int32_t *columns = held(m->n * m->n, sizeof *columns);
    double *values = held(m->n * m->n, sizeof *values);
    int64_t entries = 0;
    for (int64_t at = 0; at < m->n * m->n; at++) {
        if (m->a[at] != 0) {
            rows[entries] = (int32_t)(at / m->n);
            columns[entries] = (int32_t)(at % m->n);
            values[entries++] = m->a[at];
        }
    }
    return (berth_matrix){m->n,
                          m->n,
                          BERTH_TRIPLETS,
                          .indices = rows,
                          .column_indices = columns,
                          .entries = entries,
                          .values = values};
}

static double *copy_of(const dense *m) {
    return memcpy(held(m->n * m->n, sizeof *m->a), m->a, (size_t)(m->n * m->n) * sizeof *m->a);
}

static bool is_well_conditioned(const dense *m) {
    int n = (int)m->n;
    double *sizes = held(n, sizeof *sizes);
    return n == 0 || (LAPACKE_dgesdd(LAPACK_COL_MAJOR, 'N', n, n, copy_of(m), n, sizes, NULL, 1,
                                     NULL, 1) == 0 &&
                      sizes[0] < WELL_CONDITIONED * sizes[n - 1]);
}

static bool has_inertia(const dense *m, const int64_t inertia[3]) {
    int n = (int)m->n;
    double *eigenvalues = held(n, sizeof *eigenvalues);
    assert_int_equal(LAPACKE_dsyev(LAPACK_COL_MAJOR, 'N', 'L', n, copy_of(m), n, eigenvalues), 0);
    int64_t negative = 0;
    for (int i = 0; i < n; i++) {
        negative += eigenvalues[i] < 0;
    }
    return inertia[0] == n - negative && inertia[1] == negative;
}

/* A huge x makes any backward error small, so a singular system's residual must be small too. */
static bool holds_up(const dense *m, system_kind kind, const double *b, const double *x) {
    long double residual = 0;
    long double norms[3] = {0};
    for (int64_t i = 0; i < m->n; i++) {
        long double rest = b[i];
        long double row = 0;
        for (int64_t j = 0; j < m->n; j++) {
            rest -= (long double)m->a[i * m->n + j] * x[j];
            row += fabs(m->a[i * m->n + j]);
        }
        if (!isfinite(x[i])) {
            return false;
        }
        residual = fmaxl(residual, fabsl(rest));
        norms[0] = fmaxl(norms[0], row);
        norms[1] = fmaxl(norms[1], fabs(x[i]));
        norms[2] = fmaxl(norms[2], fabs(b[i]));
    }
    return residual <= 1e-10 * (norms[0] * norms[1] + norms[2]) &&
           (kind != SINGULAR || residual <= 1e-5 * norms[2]);
}

/* What is wrong with the outcome, or NULL. */
static const char *try_system(system_kind kind, berth_error *error) {
    dense m = make_system(kind);
    berth_matrix matrix = as_triplets(&m);
    double *b = held(m.n, sizeof *b);
    double *x = held(m.n, sizeof *x);
    for (int64_t i = 0; i < m.n; i++) {
        b[i] = entry(false);
    }
    berth_options options = {.size = sizeof options, .device = device};
    berth_solver *solver;
    berth_status status = berth_analyse(&matrix, &options, &solver, error);
    status = status ? status : berth_factor(solver, matrix.values, error);
    status = status ? status : berth_solve(solver, b, x, 1, error);
    int64_t inertia[3];
    bool counted = !status && m.is_symmetric && m.n > 0 && !berth_inertia(solver, 0, inertia, NULL);
    berth_solver_free(solver);
    if (status) {
        bool is_numerical =
            status == BERTH_SINGULAR || status == BERTH_INACCURATE || status == BERTH_FAILED_PIVOT;
        return !is_numerical || is_well_conditioned(&m) ? error->message : NULL;
    }
    if (counted && is_well_conditioned(&m) && !has_inertia(&m, inertia)) {
        return "the inertia is wrong";
    }
    return holds_up(&m, kind, b, x) ? NULL : "a wrong answer passed for a success";
}

/* A driver's context lasts only while some solver holds it. */
static berth_solver *hold_the_device(void) {
    berth_solver *solver;
    berth_error error;
    berth_matrix matrix = lower_triplets(seed_system());
    berth_options options = {.size = sizeof options, .device = device};
    assert_ok(berth_analyse(&matrix, &options, &solver, &error), &error);
    return solver;
}

static void each_gives_an_error_or_a_sound_answer(void **state) {
    berth_solver *holder = hold_the_device();
    int faults = 0;
    int refusals[KINDS] = {0};
    for (int seed = 0; seed < count; seed++) {
        state_of_random = (uint64_t)seed * 0x9e3779b97f4a7c15U;
        berth_error error = {0};
        const char *fault = try_system(seed % KINDS, &error);
        if (fault) {
            print_error("seed %d, %s: %s\n", seed, kind_names[seed % KINDS], fault);
        }
        faults += fault != NULL;
        refusals[seed % KINDS] += error.status != BERTH_OK;
        release_all(state);
    }
    berth_solver_free(holder);
    for (int kind = 0; kind < KINDS; kind++) {
        print_message("%s: %d refused\n", kind_names[kind], refusals[kind]);
    }
    assert_int_equal(faults, 0);
}

int main(int argc, char **argv) {
    count = argc > 1 ? (int)strtol(argv[1], NULL, 10) : count;
    device = argc > 2 ? argv[2] : device;
    const struct CMUnitTest tests[] = {TEST(each_gives_an_error_or_a_sound_answer)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

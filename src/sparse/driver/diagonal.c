/* Telling from the caller's first values that static pivots would be lost, which spares an ordering
 * and a factorisation. */
#include "sparse/driver/steps.h"

#include "os/pool.h"

/* Eliminating either unknown of an entry a swamps the other's diagonal if a² is this many times the
 * product of the two. Regularised matrices stay far below it; a late barrier's does not. */
#define RUINOUS_GROWTH 1e14
#define RUINOUS_SHARE 0.25

enum { SAMPLES = 512 };

static bool holds_only_zeros(const brt_matrix *matrix, const void *given) {
    int64_t k = 0;
    while (k < matrix->given && brt_read_number(matrix->type, given, k) == 0) {
        k++;
    }
    return k == matrix->given;
}

/* NaN for duplicates, which are not summed here. */
static double size_of(const brt_matrix *matrix, const void *given, int32_t entry) {
    const int32_t source = brt_source_of(matrix, entry);
    return source >= 0             ? brt_magnitude(brt_read_number(matrix->type, given, source))
           : source == SOURCE_ZERO ? 0
                                   : NAN;
}

typedef struct {
    const berth_solver *solver;
    const void *given;
    _Atomic bool has_zero;
} zero_search;

static void seek_zero(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    zero_search *search = context;
    const berth_solver *solver = search->solver;
    const brt_matrix *matrix = &solver->matrix;
    for (int64_t j = first; j < end && !search->has_zero; j++) {
        const bool is_kept = solver->kept.count && solver->kept.place_of[j] >= 0;
        if (!is_kept && size_of(matrix, search->given, matrix->diagonals[j]) == 0) {
            search->has_zero = true;
        }
    }
}

static bool has_zero_diagonal(const berth_solver *solver, const void *given) {
    zero_search search = {solver, given, false};
    brt_parallel_for(brt_threads_for(solver->matrix.entries, solver->options.threads),
                     solver->matrix.n, BRT_EVEN_RANGES, seek_zero, &search);
    return search.has_zero;
}

static bool has_tiny_diagonal(const brt_matrix *matrix, const void *given) {
    const brt_pattern *triangle = &matrix->triangle;
    int sampled = 0;
    int ruinous = 0;
    for (uint64_t k = 0; k < SAMPLES; k++) {
        const int32_t entry = (int32_t)(brt_scramble(k) % (uint64_t)matrix->entries);
        const int32_t row = triangle->rows[entry];
        const int32_t column = brt_line_of(triangle->colptr, matrix->n, entry);
        const double size = size_of(matrix, given, entry);
        sampled += row != column;
        ruinous += size / size_of(matrix, given, matrix->diagonals[row]) *
                       (size / size_of(matrix, given, matrix->diagonals[column])) >
                   RUINOUS_GROWTH;
    }
    return ruinous > RUINOUS_SHARE * sampled;
}

const char *brt_why_pivots_are_needed(const berth_solver *solver, const void *given) {
    const brt_matrix *matrix = &solver->matrix;
    if (!given || brt_is_device_array(given, &(brt_gpu_api){0})) {
        return NULL;
    }
    if (has_zero_diagonal(solver, given)) {
        return holds_only_zeros(matrix, given)
                   ? NULL
                   : "the matrix is symmetric, with zeros on its diagonal";
    }
    return matrix->entries > SAMPLES && !solver->kept.count && has_tiny_diagonal(matrix, given)
               ? "the matrix is symmetric, with tiny entries on its diagonal"
               : NULL;
}

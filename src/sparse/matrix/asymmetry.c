/* Telling from a few entries that a matrix is not symmetric, which spares it a search. */
#include "sparse/matrix/matrix.h"

#include "sparse/matrix/graph.h"

#include <math.h>

/* Far above what any check of symmetry takes for rounding. */
#define PLAIN_DIFFERENCE 1e-4

enum { SAMPLED_LINES = 64, SAMPLED_ENTRIES = 8, LONGEST_SAMPLED_LINE = 256 };

static int32_t start_of(const berth_matrix *given, int64_t line) {
    return (int32_t)(brt_index_at(given->starts, given->index_bits, line) - given->base);
}

static int32_t index_of(const berth_matrix *given, int32_t entry) {
    return (int32_t)(brt_index_at(given->indices, given->index_bits, entry) - given->base);
}

static bool is_short(const berth_matrix *given, int32_t line) {
    return start_of(given, line + 1) - start_of(given, line) <= LONGEST_SAMPLED_LINE;
}

/* The size of one entry. It also adds the line's sizes to `norm`. */
static double size_in(const berth_matrix *given, berth_scalar type, int32_t line, int32_t index,
                      double *norm) {
    brt_number sum = 0;
    for (int32_t k = start_of(given, line); k < start_of(given, line + 1); k++) {
        const brt_number value = brt_read_number(type, given->values, k);
        sum += index_of(given, k) == index ? value : 0;
        *norm += brt_magnitude(value);
    }
    return brt_magnitude(sum);
}

static bool differs_from_mirror(const berth_matrix *given, berth_scalar type, int32_t line,
                                int32_t index) {
    double norm = 0;
    const double size = size_in(given, type, line, index, &norm);
    const double mirror = size_in(given, type, index, line, &norm);
    return fabs(size - mirror) > PLAIN_DIFFERENCE * norm;
}

/* An even stride could meet only one kind of row. */
bool brt_is_plainly_unsymmetric(const berth_matrix *given, berth_scalar type) {
    bool sides[2] = {false, false};
    bool differs = false;
    const int64_t lines = given->layout == BERTH_TRIPLETS ? 0 : brt_min(given->rows, SAMPLED_LINES);
    for (int64_t sample = 0; sample < lines; sample++) {
        const int32_t line =
            (int32_t)(lines < given->rows ? brt_scramble((uint64_t)sample) % (uint64_t)given->rows
                                          : (uint64_t)sample);
        const int32_t first = start_of(given, line);
        const int64_t end = brt_min(start_of(given, line + 1), first + (int64_t)SAMPLED_ENTRIES);
        for (int32_t k = first; k < end; k++) {
            const int32_t index = index_of(given, k);
            sides[index > line] |= index != line;
            differs = differs || (is_short(given, line) && is_short(given, index) &&
                                  differs_from_mirror(given, type, line, index));
        }
        if (differs && sides[0] && sides[1]) {
            return true;
        }
    }
    return false;
}

/* From the caller's compressed rows or columns straight to an unsymmetric matrix. */
#include "sparse/matrix/matrix.h"

#include "base/memory.h"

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

bool brt_is_plainly_unsymmetric(const berth_matrix *given, berth_scalar type) {
    bool sides[2] = {false, false};
    bool differs = false;
    const int64_t lines = given->layout == BERTH_TRIPLETS ? 0 : brt_min(given->rows, SAMPLED_LINES);
    for (int64_t sample = 0; sample < lines; sample++) {
        const int32_t line = (int32_t)(sample * given->rows / lines);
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

/* The caller's lines with every diagonal entry, and the sources as their values. False unless the
 * indices ascend. */
static bool copy_lines(const berth_matrix *given, brt_csr *lines) {
    int32_t count = lines->rowptr[0] = 0;
    for (int32_t line = 0; line < lines->n; line++) {
        int32_t last = -1;
        for (int32_t k = start_of(given, line), end = start_of(given, line + 1); k <= end; k++) {
            const int32_t index = k < end ? index_of(given, k) : lines->n;
            if (index <= last) {
                return false;
            }
            if (last < line && line < index) {
                lines->columns[count] = line;
                lines->value_index[count++] = SOURCE_ZERO;
            }
            lines->columns[count] = last = index;
            lines->value_index[count] = k;
            count += k < end;
        }
        lines->entries = lines->rowptr[line + 1] = count;
    }
    return true;
}

/* The rows' values are stored in their own order, and the columns index them. */
static bool arrange(const berth_matrix *given, brt_csr *lines, brt_matrix *matrix) {
    if (given->layout == BERTH_CSR) {
        matrix->rows = *lines;
        *lines = (brt_csr){0};
    } else if (!brt_transpose(lines, &matrix->rows)) {
        return false;
    }
    brt_csr *rows = &matrix->rows;
    matrix->sources = rows->value_index;
    rows->value_index = NULL;
    matrix->entries = matrix->value_count = rows->entries;
    matrix->diagonals = BRT_NEW(int32_t, rows->n);
    matrix->lists = BRT_NEW(int32_t, 0);
    for (int32_t row = 0; matrix->diagonals && row < rows->n; row++) {
        int32_t diagonal = rows->rowptr[row];
        while (rows->columns[diagonal] < row) {
            diagonal++;
        }
        matrix->diagonals[row] = diagonal;
    }
    return matrix->diagonals && matrix->lists && brt_transpose(rows, &matrix->columns);
}

berth_status brt_import_sorted(const berth_matrix *given, brt_matrix *matrix, berth_error *error) {
    const int32_t n = (int32_t)given->rows;
    const int64_t room = brt_entry_count(given) + n + 1;
    *matrix = (brt_matrix){0};
    if (given->layout == BERTH_TRIPLETS || room > BRT_MOST_ENTRIES / 2) {
        return BERTH_OK;
    }
    brt_csr lines = {n, 0, BRT_NEW(int32_t, n + INT64_C(1)), BRT_NEW(int32_t, room),
                     BRT_NEW(int32_t, room)};
    bool has_room = lines.rowptr && lines.columns && lines.value_index;
    if (has_room && copy_lines(given, &lines)) {
        *matrix = (brt_matrix){.n = n,
                               .given = (int32_t)brt_entry_count(given),
                               .given_triangle = BERTH_BOTH,
                               .base = given->base};
        has_room = arrange(given, &lines, matrix);
    }
    brt_csr_free(&lines);
    return has_room ? BERTH_OK : brt_no_memory(error, "the matrix's rows");
}

#include "sparse/matrix/entries.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "os/pool.h"
#include "sparse/matrix/pattern.h"

#include <inttypes.h>
#include <stdbool.h>

enum { ITEMS_PER_TASK = 4096 };

berth_status brt_check_shape(const berth_matrix *matrix, berth_error *error) {
    if (!matrix) {
        return brt_fail(error, BERTH_NULL_POINTER, "the matrix is NULL");
    }
    if ((unsigned)matrix->layout > BERTH_TRIPLETS || (unsigned)matrix->kind > BERTH_HERMITIAN ||
        (unsigned)matrix->triangle > BERTH_UPPER) {
        return brt_fail(error, BERTH_BAD_OPTION,
                        "the matrix's layout (%d), kind (%d) or triangle (%d) is none of its "
                        "type's values",
                        matrix->layout, matrix->kind, matrix->triangle);
    }
    if (matrix->base != 0 && matrix->base != 1) {
        return brt_fail(error, BERTH_BAD_OPTION, "the matrix's base is %d, not 0 or 1",
                        matrix->base);
    }
    if (matrix->index_bits != 0 && matrix->index_bits != 32 && matrix->index_bits != 64) {
        return brt_fail(error, BERTH_BAD_OPTION, "the matrix's index_bits is %d, not 32 or 64",
                        matrix->index_bits);
    }
    if (brt_min(matrix->rows, matrix->cols) < 0 ||
        brt_max(matrix->rows, matrix->cols) > BRT_MOST_ENTRIES) {
        return brt_fail(error, BERTH_WRONG_SIZE,
                        "the matrix is %" PRId64 " by %" PRId64
                        ": it may have 0 to %d rows and columns",
                        matrix->rows, matrix->cols, BRT_MOST_ENTRIES);
    }
    if (matrix->rows != matrix->cols &&
        (matrix->kind != BERTH_GENERAL || matrix->triangle != BERTH_BOTH)) {
        return brt_fail(error, BERTH_WRONG_SIZE,
                        "the matrix is %" PRId64 " by %" PRId64
                        ": a symmetric or triangular one must be square",
                        matrix->rows, matrix->cols);
    }
    if (matrix->layout != BERTH_TRIPLETS && !matrix->starts) {
        return brt_fail(error, BERTH_NULL_POINTER, "the matrix's starts are NULL");
    }
    return BERTH_OK;
}

static int64_t start_of(const berth_matrix *matrix, int64_t line) {
    return brt_index_at(matrix->starts, matrix->index_bits, line);
}

int64_t brt_entry_count(const berth_matrix *matrix) {
    return matrix->layout == BERTH_TRIPLETS
               ? matrix->entries
               : start_of(matrix, brt_line_count(matrix)) - matrix->base;
}

typedef struct {
    const berth_matrix *matrix;
    _Atomic bool has_fault;
} screening;

static void screen_starts(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    screening *s = context;
    const berth_matrix m = *s->matrix;
    bool has_fault = false;
    for (int64_t line = first; line < end; line++) {
        has_fault |= start_of(&m, line + 1) < start_of(&m, line);
    }
    if (has_fault) {
        s->has_fault = true;
    }
}

static berth_status check_count(const berth_matrix *matrix, int threads, berth_error *error) {
    if (matrix->layout != BERTH_TRIPLETS) {
        if (start_of(matrix, 0) != matrix->base) {
            return brt_fail(error, BERTH_BAD_INDEX, "starts[0] is %" PRId64 ", not the base, %d",
                            start_of(matrix, 0), matrix->base);
        }
        const int64_t lines = brt_line_count(matrix);
        screening s = {matrix, false};
        brt_parallel_for(brt_threads_for(lines, threads), lines, BRT_EVEN_RANGES, screen_starts,
                         &s);
        for (int64_t line = 1; s.has_fault && line <= lines; line++) {
            if (start_of(matrix, line) < start_of(matrix, line - 1)) {
                return brt_fail(error, BERTH_BAD_INDEX,
                                "starts[%" PRId64 "] is %" PRId64 ", less than the %" PRId64
                                " before it",
                                line, start_of(matrix, line), start_of(matrix, line - 1));
            }
        }
    }
    int64_t count = brt_entry_count(matrix);
    int64_t most = BRT_MOST_ENTRIES - brt_max(matrix->rows, matrix->cols);
    if (count < 0 || count > most) {
        return brt_fail(error, BERTH_WRONG_SIZE,
                        "the matrix has %" PRId64 " entries: it may have 0 to %" PRId64, count,
                        most);
    }
    if (count > 0 &&
        (!matrix->indices || (matrix->layout == BERTH_TRIPLETS && !matrix->column_indices))) {
        return brt_fail(error, BERTH_NULL_POINTER, "the matrix's %s are NULL",
                        matrix->indices ? "column_indices" : "indices");
    }
    return BERTH_OK;
}

/* In the caller's base. */
typedef struct {
    int64_t row;
    int64_t column;
} position;

/* Entries are visited in turn, and `line` follows them through the starts. */
static inline position position_of(const berth_matrix *matrix, int64_t k, int64_t *line) {
    int64_t index = brt_index_at(matrix->indices, matrix->index_bits, k);
    if (matrix->layout == BERTH_TRIPLETS) {
        return (position){index, brt_index_at(matrix->column_indices, matrix->index_bits, k)};
    }
    while (start_of(matrix, *line + 1) - matrix->base <= k) {
        ++*line;
    }
    return matrix->layout == BERTH_CSC ? (position){index, *line + matrix->base}
                                       : (position){*line + matrix->base, index};
}

/* Whether an index lies outside a range. Both are without the base. */
static bool any_is_outside(const berth_matrix *matrix, const void *indices, int64_t first,
                           int64_t end, int64_t lowest, int64_t highest) {
    bool is_outside = false;
    for (int64_t k = first; k < end; k++) {
        const int64_t index = brt_index_at(indices, matrix->index_bits, k);
        is_outside |= (index < lowest + matrix->base) | (index > highest + matrix->base);
    }
    return is_outside;
}

static void screen_lines(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    screening *s = context;
    const berth_matrix m = *s->matrix;
    const bool by_columns = m.layout == BERTH_CSC;
    const bool starts_at_diagonal = m.triangle == (by_columns ? BERTH_LOWER : BERTH_UPPER);
    const bool ends_at_diagonal = m.triangle != BERTH_BOTH && !starts_at_diagonal;
    const int64_t last = (by_columns ? m.rows : m.cols) - 1;
    bool has_fault = false;
    for (int64_t line = first; line < end; line++) {
        has_fault |= any_is_outside(&m, m.indices, start_of(&m, line) - m.base,
                                    start_of(&m, line + 1) - m.base, starts_at_diagonal ? line : 0,
                                    ends_at_diagonal ? line : last);
    }
    if (has_fault) {
        s->has_fault = true;
    }
}

static void screen_triplets(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    screening *s = context;
    const berth_matrix m = *s->matrix;
    bool has_fault = any_is_outside(&m, m.indices, first, end, 0, m.rows - 1) ||
                     any_is_outside(&m, m.column_indices, first, end, 0, m.cols - 1);
    for (int64_t k = first; m.triangle != BERTH_BOTH && k < end; k++) {
        const position at = position_of(&m, k, NULL);
        has_fault |= m.triangle == BERTH_LOWER ? at.row < at.column : at.row > at.column;
    }
    if (has_fault) {
        s->has_fault = true;
    }
}

static bool has_bad_entry(const berth_matrix *matrix, int threads) {
    const bool has_triplets = matrix->layout == BERTH_TRIPLETS;
    screening s = {matrix, false};
    brt_parallel_for(brt_threads_for(brt_entry_count(matrix), threads),
                     has_triplets ? matrix->entries : brt_line_count(matrix), ITEMS_PER_TASK,
                     has_triplets ? screen_triplets : screen_lines, &s);
    return s.has_fault;
}

berth_status brt_check_entries(const berth_matrix *matrix, int threads, berth_error *error) {
    const berth_status status = check_count(matrix, threads, error);
    if (status || !has_bad_entry(matrix, threads)) {
        return status;
    }
    int base = matrix->base;
    for (int64_t k = 0, line = 0, count = brt_entry_count(matrix); k < count; k++) {
        position at = position_of(matrix, k, &line);
        bool bad_row = at.row < base || at.row >= matrix->rows + base;
        if (bad_row || at.column < base || at.column >= matrix->cols + base) {
            return brt_fail(error, BERTH_BAD_INDEX,
                            "entry %" PRId64 " is at row %" PRId64 ", column %" PRId64
                            ", but indices run from %d to %" PRId64,
                            k + base, at.row, at.column, base,
                            (bad_row ? matrix->rows : matrix->cols) + base - 1);
        }
        if ((matrix->triangle == BERTH_LOWER && at.row < at.column) ||
            (matrix->triangle == BERTH_UPPER && at.row > at.column)) {
            return brt_fail(error, BERTH_BAD_INDEX,
                            "entry %" PRId64 " is at row %" PRId64 ", column %" PRId64
                            ", but the matrix is declared as its %s triangle",
                            k + base, at.row, at.column,
                            matrix->triangle == BERTH_LOWER ? "lower" : "upper");
        }
    }
    return status;
}

berth_status brt_copy_as_triplets(const berth_matrix *matrix, berth_matrix *triplets,
                                  berth_error *error) {
    int64_t count = brt_entry_count(matrix);
    int32_t *rows = BRT_NEW(int32_t, count);
    int32_t *columns = BRT_NEW(int32_t, count);
    *triplets = (berth_matrix){.rows = matrix->rows,
                               .cols = matrix->cols,
                               .layout = BERTH_TRIPLETS,
                               .kind = matrix->kind,
                               .triangle = matrix->triangle,
                               .base = matrix->base,
                               .indices = rows,
                               .column_indices = columns,
                               .entries = count};
    if (!rows || !columns) {
        return brt_no_memory(error, "the matrix's pattern");
    }
    for (int64_t k = 0, line = 0; k < count; k++) {
        position at = position_of(matrix, k, &line);
        rows[k] = (int32_t)at.row;
        columns[k] = (int32_t)at.column;
    }
    return BERTH_OK;
}

void brt_matrix_free(berth_matrix *matrix) {
    brt_free((void *)matrix->indices);
    brt_free((void *)matrix->column_indices);
    brt_free((void *)matrix->values);
    *matrix = (berth_matrix){0};
}

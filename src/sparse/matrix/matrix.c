/* The forms that derive from the symmetric one, and what all of them share. */
#include "sparse/matrix/matrix.h"

#include "base/memory.h"
#include "base/numbers.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Appends the mirror of each triplet off the diagonal, and notes the triplet that it repeats. */
static berth_status add_mirrors(berth_matrix *triplets, int32_t **originals, berth_error *error) {
    const int64_t given = triplets->entries;
    int32_t *rows = brt_reallocate((void *)triplets->indices, 2 * given, sizeof *rows);
    triplets->indices = rows ? rows : triplets->indices;
    int32_t *columns = brt_reallocate((void *)triplets->column_indices, 2 * given, sizeof *columns);
    triplets->column_indices = columns ? columns : triplets->column_indices;
    if (!rows || !columns || !(*originals = BRT_NEW(int32_t, given))) {
        return brt_no_memory(error, "the matrix's pattern");
    }
    for (int32_t k = 0; k < given; k++) {
        if (rows[k] != columns[k]) {
            (*originals)[triplets->entries - given] = k;
            rows[triplets->entries] = columns[k];
            columns[triplets->entries++] = rows[k];
        }
    }
    return BERTH_OK;
}

static void point_at_originals(int32_t *sources, int32_t count, int32_t given,
                               const int32_t *originals) {
    for (int32_t k = 0; k < count; k++) {
        sources[k] = sources[k] < given ? sources[k] : originals[sources[k] - given];
    }
}

static berth_status fold_mirrors(brt_matrix *matrix, const int32_t *originals, bool is_hermitian,
                                 berth_error *error) {
    if (is_hermitian && !(matrix->conjugates = BRT_NEW(int32_t, matrix->entries))) {
        return brt_no_memory(error, "the matrix's pattern");
    }
    for (int32_t k = 0; is_hermitian && k < matrix->entries; k++) {
        const int32_t source = matrix->sources[k];
        matrix->conjugates[k] =
            (source <= SOURCE_LISTS ? matrix->lists.items[SOURCE_LISTS - source + 1] : source) >=
            matrix->given;
    }
    point_at_originals(matrix->sources, matrix->entries, matrix->given, originals);
    for (int32_t at = 0; at < matrix->lists.count; at += matrix->lists.items[at] + 1) {
        point_at_originals(matrix->lists.items + at + 1, matrix->lists.items[at], matrix->given,
                           originals);
    }
    return BERTH_OK;
}

berth_status brt_import_augmented(const berth_matrix *given, bool is_hermitian, int threads,
                                  brt_matrix *matrix, berth_error *error) {
    const int64_t n = given->rows + given->cols;
    const int32_t tall = (int32_t)brt_max(given->rows, given->cols);
    const bool is_wide = given->rows < given->cols;
    const bool mirrors = given->kind == BERTH_SYMMETRIC && given->triangle != BERTH_BOTH;
    *matrix = (brt_matrix){0};
    if (n + (1 + mirrors) * brt_entry_count(given) > BRT_MOST_ENTRIES) {
        return brt_fail(error, BERTH_WRONG_SIZE,
                        "the augmented system of a %" PRId64 " by %" PRId64 " matrix with %" PRId64
                        " entries has more than %d",
                        given->rows, given->cols, brt_entry_count(given), BRT_MOST_ENTRIES);
    }
    berth_matrix block;
    berth_status status = brt_copy_as_triplets(given, &block, error);
    int32_t *originals = NULL;
    status = status || !mirrors ? status : add_mirrors(&block, &originals, error);
    int32_t *narrow_indices = (int32_t *)(is_wide ? block.indices : block.column_indices);
    for (int64_t k = 0; !status && k < block.entries; k++) {
        narrow_indices[k] += tall;
    }
    block.rows = block.cols = n;
    block.triangle = is_wide ? BERTH_LOWER : BERTH_UPPER;
    status = status ? status : brt_import_symmetric(&block, threads, matrix, error);
    brt_matrix_free(&block);
    for (int32_t i = 0; !status && i < tall; i++) {
        matrix->sources[matrix->diagonals[i]] = SOURCE_IDENTITY;
    }
    if (!status && mirrors) {
        matrix->given = (int32_t)brt_entry_count(given);
        status = fold_mirrors(matrix, originals, is_hermitian, error);
    }
    brt_free(originals);
    matrix->tall = tall;
    matrix->is_wide = is_wide;
    return status;
}

static int32_t unfolded_source(const brt_matrix *from, brt_unfolding how, int32_t row, int32_t k) {
    const int32_t column = from->rows.columns[k];
    const int32_t index = from->rows.value_index[k];
    const berth_triangle side = column < row ? BERTH_LOWER : BERTH_UPPER;
    if (column == row) {
        return how.has_unit_diagonal ? SOURCE_IDENTITY : brt_source_of(from, index);
    }
    if (how.side != BERTH_BOTH && side != how.side) {
        return SOURCE_ZERO;
    }
    if (from->given_triangle == BERTH_BOTH) {
        return brt_source_of(from, side == BERTH_LOWER ? index : from->entries + index);
    }
    return how.mirrors || side == from->given_triangle ? brt_source_of(from, index) : SOURCE_ZERO;
}

/* Returns the number of entries. With no room for them yet, it only counts. */
static int32_t unfold_rows(const brt_matrix *from, brt_unfolding how, brt_matrix *to) {
    int32_t entry = to->below = 0;
    for (int32_t row = 0; row < from->n; row++) {
        to->rows.rowptr[row] = entry;
        for (int32_t k = from->rows.rowptr[row]; k < from->rows.rowptr[row + 1]; k++) {
            const int32_t source = unfolded_source(from, how, row, k);
            const bool is_diagonal = from->rows.columns[k] == row;
            if (is_diagonal) {
                to->diagonals[row] = entry;
                to->below += entry - to->rows.rowptr[row];
            }
            if (to->sources && (is_diagonal || source != SOURCE_ZERO)) {
                to->rows.columns[entry] = from->rows.columns[k];
                to->sources[entry] = source;
            }
            if (to->sources && to->conjugates && (is_diagonal || source != SOURCE_ZERO)) {
                to->conjugates[entry] =
                    (from->rows.columns[k] < row) != (from->given_triangle == BERTH_LOWER) &&
                    !is_diagonal;
            }
            entry += is_diagonal || source != SOURCE_ZERO;
        }
    }
    return to->rows.rowptr[from->n] = entry;
}

berth_status brt_unfold(const brt_matrix *symmetric, brt_unfolding how, brt_matrix *matrix,
                        berth_error *error) {
    const int32_t n = symmetric->n;
    const bool conjugates =
        how.mirrors && symmetric->is_hermitian && symmetric->given_triangle != BERTH_BOTH;
    *matrix =
        (brt_matrix){.n = n,
                     .type = symmetric->type,
                     .rows = {.n = n, .rowptr = BRT_NEW(int32_t, (int64_t)n + 1)},
                     .diagonals = BRT_NEW(int32_t, n),
                     .given = symmetric->given,
                     .lists = {BRT_NEW(int32_t, symmetric->lists.count), symmetric->lists.count},
                     .given_triangle = symmetric->given_triangle,
                     .base = symmetric->base};
    if (!matrix->rows.rowptr || !matrix->diagonals || !matrix->lists.items) {
        return brt_no_memory(error, "the matrix's rows");
    }
    memcpy(matrix->lists.items, symmetric->lists.items,
           (size_t)matrix->lists.count * sizeof(int32_t));
    matrix->entries = unfold_rows(symmetric, how, matrix);
    matrix->value_count = matrix->rows.entries = matrix->entries;
    matrix->rows.columns = BRT_NEW(int32_t, matrix->entries);
    matrix->sources = BRT_NEW(int32_t, matrix->entries);
    matrix->conjugates = conjugates ? BRT_NEW(int32_t, matrix->entries) : NULL;
    if (matrix->rows.columns && matrix->sources && (matrix->conjugates || !conjugates)) {
        unfold_rows(symmetric, how, matrix);
        return BERTH_OK;
    }
    return brt_no_memory(error, "the matrix's rows");
}

void brt_release_matrix(brt_matrix *matrix) {
    if (!matrix->is_symmetric) {
        brt_free(matrix->diagonals);
    }
    brt_pattern_free(&matrix->triangle);
    brt_csr_free(&matrix->rows);
    brt_csr_free(&matrix->columns);
    brt_free(matrix->lower_levels.of_row);
    brt_free(matrix->upper_levels.of_row);
    brt_free(matrix->sources);
    brt_free(matrix->lists.items);
    brt_free(matrix->conjugates);
    *matrix = (brt_matrix){0};
}

int64_t brt_matrix_bytes(const brt_matrix *matrix) {
    const int levels = !!matrix->lower_levels.of_row + !!matrix->upper_levels.of_row;
    const int64_t indices = ((matrix->is_symmetric ? 2 : 3) + levels) * (int64_t)matrix->n +
                            2 * (int64_t)matrix->rows.entries + matrix->entries +
                            (matrix->sources ? matrix->value_count : 0) + matrix->lists.count +
                            (matrix->conjugates ? matrix->entries : 0);
    return indices * (int64_t)sizeof(int32_t);
}

static brt_sides count_folded_sides(const brt_matrix *symmetric) {
    const brt_pattern *t = &symmetric->triangle;
    const int32_t off_diagonal = t->entries - t->n;
    if (symmetric->given_triangle != BERTH_BOTH) {
        return symmetric->given_triangle == BERTH_LOWER ? (brt_sides){.below = off_diagonal}
                                                        : (brt_sides){.above = off_diagonal};
    }
    brt_sides count = {0};
    for (int32_t j = 0; j < t->n; j++) {
        for (int32_t e = t->colptr[j] + 1; e < t->colptr[j + 1]; e++) {
            count.below += brt_source_of(symmetric, e) != SOURCE_ZERO;
            count.above += brt_source_of(symmetric, t->entries + e) != SOURCE_ZERO;
        }
    }
    count.both = count.below - off_diagonal + count.above;
    return count;
}

brt_sides brt_count_sides(const brt_matrix *matrix) {
    if (matrix->is_symmetric) {
        return count_folded_sides(matrix);
    }
    return (brt_sides){.below = matrix->below,
                       .above = matrix->entries - matrix->n - matrix->below};
}

berth_status brt_name_bad_value(const brt_matrix *matrix, int32_t value_index, double value,
                                berth_error *error) {
    const int32_t entry = value_index % matrix->entries;
    int32_t row;
    int32_t column;
    bool is_transposed;
    if (matrix->is_symmetric) {
        row = matrix->triangle.rows[entry] - matrix->tall;
        column = brt_line_of(matrix->triangle.colptr, matrix->n, entry);
        is_transposed = matrix->given_triangle == BERTH_UPPER || value_index != entry;
    } else {
        row = brt_line_of(matrix->rows.rowptr, matrix->n, entry);
        column = matrix->rows.columns[entry];
        is_transposed = matrix->given_triangle == (row < column ? BERTH_LOWER : BERTH_UPPER);
    }
    return brt_fail(error, BERTH_NOT_FINITE, "the value at row %d, column %d is %s",
                    (is_transposed ? column : row) + matrix->base,
                    (is_transposed ? row : column) + matrix->base,
                    isnan(value) ? "NaN" : "infinite");
}

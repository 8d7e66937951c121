/* From the caller's matrix to the symmetric form or the general one. */
#include "sparse/matrix/matrix.h"

#include "base/memory.h"
#include "os/pool.h"
#include "sparse/matrix/compress.h"

#include <inttypes.h>

static brt_matrix empty_form(const berth_matrix *given, bool is_symmetric) {
    return (brt_matrix){.n = (int32_t)given->rows,
                        .is_symmetric = is_symmetric,
                        .given = (int32_t)brt_entry_count(given),
                        .given_triangle = given->triangle,
                        .base = given->base};
}

typedef struct {
    const int32_t *sources;
    _Atomic bool has_moved;
} source_search;

static void find_moved(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    enum { RUN = 1024 };
    source_search *search = context;
    for (; first < end && !search->has_moved; first += RUN) {
        int32_t differences = 0;
        for (int32_t k = (int32_t)first, stop = (int32_t)brt_min(first + RUN, end); k < stop; k++) {
            differences |= search->sources[k] ^ k;
        }
        if (differences) {
            search->has_moved = true;
        }
    }
}

/* Values that are given in their stored order need no gathering. */
static void keep_sources(int32_t *sources, int threads, brt_matrix *matrix) {
    source_search search = {sources, false};
    brt_parallel_for(brt_threads_for(matrix->value_count, threads), matrix->value_count,
                     BRT_EVEN_RANGES, find_moved, &search);
    matrix->sources = search.has_moved ? sources : NULL;
    brt_free(search.has_moved ? NULL : sources);
}

static berth_status too_many_entries(int64_t entries, berth_error *error) {
    return brt_fail(error, BERTH_WRONG_SIZE,
                    "with both triangles the matrix has %" PRId64 " entries: it may have %d",
                    2 * entries, BRT_MOST_ENTRIES);
}

/* Takes over the lower triangle's columns, or makes them from the lines and their transpose. */
static berth_status fold(brt_csr lines[2], bool has_columns_first, int threads, brt_matrix *matrix,
                         berth_error *error) {
    brt_csr *columns = &lines[!has_columns_first];
    int32_t *sources = NULL;
    int64_t entries = columns->entries;
    if (matrix->given_triangle == BERTH_BOTH) {
        entries =
            brt_fold(columns, &lines[has_columns_first], threads, &matrix->triangle, &sources);
    } else {
        matrix->triangle =
            (brt_pattern){matrix->n, columns->entries, columns->rowptr, columns->columns};
        sources = columns->value_index;
        *columns = (brt_csr){0};
    }
    if (entries < 0 || 2 * entries > BRT_MOST_ENTRIES) {
        brt_free(sources);
        return entries < 0 ? brt_no_memory(error, "the matrix's pattern")
                           : too_many_entries(entries, error);
    }
    matrix->entries = (int32_t)entries;
    matrix->value_count = (matrix->given_triangle == BERTH_BOTH ? 2 : 1) * matrix->entries;
    matrix->diagonals = matrix->triangle.colptr;
    keep_sources(sources, threads, matrix);
    return BERTH_OK;
}

/* The rows of an upper triangle are the columns of the lower one that mirrors it. */
berth_status brt_import_symmetric(const berth_matrix *given, int threads, brt_matrix *matrix,
                                  berth_error *error) {
    const berth_layout wanted = given->triangle == BERTH_UPPER ? BERTH_CSR : BERTH_CSC;
    const berth_layout layout = given->layout == BERTH_TRIPLETS ? wanted : given->layout;
    brt_csr lines[2] = {{0}};
    *matrix = empty_form(given, true);
    berth_status status =
        brt_sort_entries(given, layout, BERTH_BOTH, threads, lines, &matrix->lists, error);
    const bool has_both = given->triangle == BERTH_BOTH;
    const bool has_left = !has_both && layout != wanted;
    if (!status && ((has_both && !brt_transpose(&lines[0], threads, &lines[1])) ||
                    (has_left && !brt_transpose_and_link(&lines[0], threads, &lines[1])))) {
        status = brt_no_memory(error, "the matrix's pattern");
    }
    status = status ? status : fold(lines, layout == wanted, threads, matrix, error);
    brt_csr_free(&lines[1]);
    if (!has_left) {
        brt_csr_free(&lines[0]);
    }
    const bool has_room =
        status || (has_left ? brt_join_halves(&lines[0], &matrix->triangle, threads, &matrix->rows)
                            : brt_whole_rows(&matrix->triangle, true, threads, &matrix->rows));
    brt_csr_free(&lines[0]);
    return has_room ? status : brt_no_memory(error, "the matrix's rows");
}

typedef struct {
    const brt_matrix *matrix;
    bool has_unit_diagonal;
    _Atomic int32_t below;
} diagonal_search;

static void find_diagonals(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    diagonal_search *search = context;
    int32_t below = 0;
    const brt_csr rows = search->matrix->rows;
    for (int64_t row = first; row < end; row++) {
        int32_t diagonal = rows.rowptr[row];
        while (rows.columns[diagonal] < row) {
            diagonal++;
        }
        search->matrix->diagonals[row] = diagonal;
        below += diagonal - rows.rowptr[row];
        if (search->has_unit_diagonal) {
            rows.value_index[diagonal] = SOURCE_IDENTITY;
        }
    }
    search->below += below;
}

berth_status brt_import_general(const berth_matrix *given, brt_unfolding how, int threads,
                                brt_matrix *matrix, berth_error *error) {
    const bool by_columns = given->layout == BERTH_CSC;
    brt_csr *rows = &matrix->rows;
    brt_csr *columns = &matrix->columns;
    *matrix = empty_form(given, false);
    const berth_status status =
        brt_sort_entries(given, by_columns ? BERTH_CSC : BERTH_CSR, how.side, threads,
                         by_columns ? columns : rows, &matrix->lists, error);
    bool has_room = !status && (!by_columns || brt_transpose_and_link(columns, threads, rows)) &&
                    (matrix->diagonals = BRT_NEW(int32_t, matrix->n));
    if (has_room) {
        diagonal_search search = {matrix, how.has_unit_diagonal, 0};
        brt_parallel_for(brt_threads_for(rows->entries, threads), matrix->n, BRT_EVEN_RANGES,
                         find_diagonals, &search);
        matrix->below = search.below;
        matrix->entries = matrix->value_count = rows->entries;
        keep_sources(rows->value_index, threads, matrix);
        rows->value_index = NULL;
    }
    return status || has_room ? status : brt_no_memory(error, "the matrix's rows");
}

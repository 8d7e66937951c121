/* What a Matrix Market file's numbers mean as a matrix or as vectors. */
#include "sparse/matrix/market.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "sparse/matrix/market_text.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_VALUES_IN_EMPTY_VECTORS = 1 << 20 };

/* Gives an array's values their indices, and drops its zeros. */
static berth_status list_array(brt_market *market, berth_error *error) {
    market->format = BRT_COORDINATE;
    berth_status status = brt_market_reserve(market, market->count, error);
    int64_t kept = 0;
    for (int64_t column = 1, k = 0; !status && k < market->count; column++) {
        int64_t row =
            market->symmetry == BRT_UNSYMMETRIC ? 1 : column + (market->symmetry == BRT_SKEW);
        for (; row <= market->rows; row++, k++) {
            if (brt_market_value(market, k) != 0) {
                market->row_of[kept] = (int32_t)row;
                market->column_of[kept] = (int32_t)column;
                brt_market_put(market, kept++, brt_market_value(market, k));
            }
        }
    }
    market->count = kept;
    return status;
}

static brt_number mirror_of(const brt_market *market, int64_t k) {
    const brt_number value = brt_market_value(market, k);
    return market->symmetry == BRT_SKEW        ? -value
           : market->symmetry == BRT_HERMITIAN ? brt_conjugate(value)
                                               : value;
}

static int64_t pack(int32_t row, int32_t column) {
    return (int64_t)row << 32 | column;
}

static int compare_packed(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left;
    int64_t b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

/* An entry listed on both sides of the diagonal may be one value said twice, or two to add. */
static berth_status refuse_both_sides(const brt_market *market, int64_t above, berth_error *error) {
    int64_t *mirrored = BRT_NEW(int64_t, above);
    if (!mirrored) {
        return brt_no_memory(error, market->name);
    }
    for (int64_t k = 0, used = 0; k < market->count; k++) {
        if (market->row_of[k] < market->column_of[k]) {
            mirrored[used++] = pack(market->column_of[k], market->row_of[k]);
        }
    }
    qsort(mirrored, (size_t)above, sizeof *mirrored, compare_packed);
    berth_status status = BERTH_OK;
    for (int64_t k = 0; k < market->count && !status; k++) {
        int32_t row = market->row_of[k];
        int32_t column = market->column_of[k];
        int64_t key = pack(row, column);
        if (row > column && bsearch(&key, mirrored, (size_t)above, sizeof key, compare_packed)) {
            status = brt_fail(error, BERTH_BAD_FILE,
                              "%s is marked %s, yet lists both triangles: row %d, column %d "
                              "and row %d, column %d; keep one, or write 'general' in the banner",
                              market->name,
                              market->symmetry == BRT_HERMITIAN ? "hermitian" : "symmetric", row,
                              column, column, row);
        }
    }
    brt_free(mirrored);
    return status;
}

static berth_status fold_into_lower(brt_market *market, berth_error *error) {
    int64_t above = 0;
    int64_t below = 0;
    for (int64_t k = 0; k < market->count; k++) {
        above += market->row_of[k] < market->column_of[k];
        below += market->row_of[k] > market->column_of[k];
    }
    berth_status status = above && below ? refuse_both_sides(market, above, error) : BERTH_OK;
    for (int64_t k = 0; above && k < market->count; k++) {
        int32_t row = market->row_of[k];
        if (row < market->column_of[k]) {
            market->row_of[k] = market->column_of[k];
            market->column_of[k] = row;
            brt_market_put(market, k, mirror_of(market, k));
        }
    }
    return status;
}

static berth_status add_upper(brt_market *market, berth_error *error) {
    int64_t stored = market->count;
    berth_status status = brt_market_reserve(market, 2 * stored, error);
    for (int64_t k = 0; !status && k < stored; k++) {
        if (market->row_of[k] != market->column_of[k]) {
            market->row_of[market->count] = market->column_of[k];
            market->column_of[market->count] = market->row_of[k];
            brt_market_put(market, market->count++, mirror_of(market, k));
        }
    }
    market->symmetry = BRT_UNSYMMETRIC;
    return status;
}

static berth_status make_triplets(brt_market *market, bool keep_symmetric, berth_error *error) {
    berth_status status = market->format == BRT_COORDINATE ? BERTH_OK : list_array(market, error);
    if (status || market->symmetry == BRT_UNSYMMETRIC) {
        return status;
    }
    status = fold_into_lower(market, error);
    return status || (keep_symmetric && market->symmetry != BRT_SKEW) ? status
                                                                      : add_upper(market, error);
}

berth_status brt_read_matrix(const char *path, int threads, berth_matrix *matrix,
                             berth_scalar *type, berth_error *error) {
    *matrix = (berth_matrix){0};
    brt_market market;
    berth_status status = brt_market_parse(path, BRT_ANY_ROWS, threads, &market, error);
    if (type) {
        *type = market.type;
    } else if (!status && brt_is_complex(market.type)) {
        status = brt_fail(error, BERTH_UNSUPPORTED, "%s is complex, where a real matrix is needed",
                          market.name);
    }
    if (status || (status = make_triplets(&market, true, error))) {
        brt_market_free(&market);
        return status;
    }
    bool symmetric = market.symmetry != BRT_UNSYMMETRIC;
    *matrix = (berth_matrix){.rows = market.rows,
                             .cols = market.cols,
                             .layout = BERTH_TRIPLETS,
                             .kind = market.symmetry == BRT_HERMITIAN ? BERTH_HERMITIAN
                                     : symmetric                      ? BERTH_SYMMETRIC
                                                                      : BERTH_GENERAL,
                             .triangle = symmetric ? BERTH_LOWER : BERTH_BOTH,
                             .base = 1,
                             .index_bits = 32,
                             .indices = market.row_of,
                             .column_indices = market.column_of,
                             .entries = market.count,
                             .values = market.values};
    return BERTH_OK;
}

static berth_status check_vector_sizes(brt_market *market, int64_t rows, berth_error *error) {
    if (market->rows != rows) {
        int32_t *row_of = market->row_of;
        market->row_of = market->column_of;
        market->column_of = row_of;
        market->rows = rows;
        market->cols = 1;
    }
    if (market->cols == 0) {
        return brt_fail(error, BERTH_WRONG_SIZE, "%s has no columns", market->name);
    }
    return BERTH_OK;
}

berth_status brt_check_empty_vectors(const char *name, const brt_vectors *vectors, int64_t length,
                                     berth_error *error) {
    if ((vectors->count - vectors->listed - 1) * brt_max(length, 1) >
        MOST_VALUES_IN_EMPTY_VECTORS) {
        return brt_fail(error, BERTH_WRONG_SIZE,
                        "%s claims %" PRId64 " columns but holds %" PRId64 " entries", name,
                        vectors->count, vectors->listed);
    }
    return BERTH_OK;
}

static berth_status make_dense(brt_market *market, double **values, berth_error *error) {
    if (market->format != BRT_COORDINATE && market->symmetry == BRT_UNSYMMETRIC) {
        *values = market->values;
        market->values = NULL;
        return BERTH_OK;
    }
    berth_status status = make_triplets(market, false, error);
    if (status) {
        return status;
    }
    *values =
        brt_allocate_zeroed(market->rows * market->cols, (size_t)brt_scalar_bytes(market->type));
    if (!*values) {
        return brt_no_memory(error, market->name);
    }
    for (int64_t k = 0; k < market->count; k++) {
        const int64_t at = (market->column_of[k] - 1) * market->rows + market->row_of[k] - 1;
        brt_write_number(market->type, *values, at,
                         brt_read_number(market->type, *values, at) + brt_market_value(market, k));
    }
    return BERTH_OK;
}

berth_status brt_read_vectors(const char *path, int64_t rows, brt_vectors *vectors,
                              berth_error *error) {
    *vectors = (brt_vectors){.rows = rows};
    brt_market market;
    berth_status status = brt_market_parse(path, rows, 1, &market, error);
    if (!status && !(status = check_vector_sizes(&market, rows, error))) {
        vectors->count = market.cols;
        vectors->type = market.type;
        vectors->listed = market.count;
        status = brt_check_empty_vectors(market.name, vectors, rows, error);
        status = status ? status : make_dense(&market, &vectors->values, error);
    }
    brt_market_free(&market);
    return status;
}

berth_status brt_promote_vectors(brt_vectors *vectors, berth_scalar type, berth_error *error) {
    if (!vectors->values || brt_is_complex(vectors->type) || !brt_is_complex(type)) {
        return BERTH_OK;
    }
    const int64_t count = vectors->rows * vectors->count;
    double *values = brt_reallocate(vectors->values, count, sizeof(brt_number));
    if (!values) {
        return brt_no_memory(error, "the complex vectors");
    }
    for (int64_t k = count - 1; k >= 0; k--) {
        brt_write_number(BERTH_COMPLEX128, values, k, values[k]);
    }
    vectors->values = values;
    vectors->type = BERTH_COMPLEX128;
    return BERTH_OK;
}

void brt_write_vectors(FILE *stream, const void *vectors) {
    const brt_vectors *x = vectors;
    fprintf(stream, "%%%%MatrixMarket matrix array %s general\n%" PRId64 " %" PRId64 "\n",
            brt_is_complex(x->type) ? "complex" : "real", x->rows, x->count);
    for (int64_t k = 0; k < x->rows * x->count; k++) {
        const brt_number value = brt_read_number(x->type, x->values, k);
        fprintf(stream, brt_is_complex(x->type) ? "%.16e %.16e\n" : "%.16e\n", __real__ value,
                __imag__ value);
    }
}

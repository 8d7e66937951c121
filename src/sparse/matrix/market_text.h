/* A Matrix Market file's header and numbers, just as it lists them. */
#ifndef BERTH_SPARSE_MATRIX_MARKET_TEXT_H
#define BERTH_SPARSE_MATRIX_MARKET_TEXT_H

#include "sparse/matrix/scalars.h"

typedef enum { BRT_COORDINATE, BRT_ARRAY, BRT_PLAIN_COLUMN } brt_market_format;
typedef enum { BRT_UNSYMMETRIC, BRT_SYMMETRIC, BRT_SKEW, BRT_HERMITIAN } brt_market_symmetry;

typedef struct {
    const char *name; /* for messages */
    brt_market_format format;
    brt_market_symmetry symmetry;
    int64_t rows;
    int64_t cols;
    int64_t count;
    int32_t *row_of; /* from 1; coordinate files only */
    int32_t *column_of;
    berth_scalar type; /* of doubles, real or complex */
    double *values;
} brt_market;

static inline brt_number brt_market_value(const brt_market *market, int64_t k) {
    return brt_read_number(market->type, market->values, k);
}

static inline void brt_market_put(const brt_market *market, int64_t k, brt_number value) {
    brt_write_number(market->type, market->values, k, value);
}

enum { BRT_ANY_ROWS = -1 };

/* With `rows`, the file holds vectors of that length or one such row, and may be a plain column.
 * Any other is refused before its values are read. Free the result after a failure too. */
berth_status brt_market_parse(const char *path, int64_t rows, int threads, brt_market *market,
                              berth_error *error);
void brt_market_free(brt_market *market);

/* Makes room for `count` values, and for their indices in a coordinate file. */
berth_status brt_market_reserve(brt_market *market, int64_t count, berth_error *error);

#endif

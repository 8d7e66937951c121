/* Matrix Market files, plain or gzip. The path "-" is standard input. */
#ifndef BERTH_SPARSE_MATRIX_MARKET_H
#define BERTH_SPARSE_MATRIX_MARKET_H

#include "sparse/matrix/entries.h"
#include "sparse/matrix/scalars.h"

#include <stdio.h>

/* Gives 32-bit triplets from 1: a symmetric or Hermitian file's lower triangle, or every entry of
 * any other. They are for brt_matrix_free. Without a place for the type, it must be real. */
berth_status brt_read_matrix(const char *path, int threads, berth_matrix *matrix,
                             berth_scalar *type, berth_error *error);

/* Column after column. */
typedef struct {
    int64_t rows;
    int64_t count;
    double *values;
    int64_t listed;    /* the entries that their file held */
    berth_scalar type; /* of doubles, real or complex */
} brt_vectors;

/* Makes real vectors complex if the type is. */
berth_status brt_promote_vectors(brt_vectors *vectors, berth_scalar type, berth_error *error);

/* Reads vectors of `rows` values from a file that may also be a plain column of numbers. The
 * caller frees the values with brt_free. */
berth_status brt_read_vectors(const char *path, int64_t rows, brt_vectors *vectors,
                              berth_error *error);

/* A coordinate file can name any number of empty vectors, each of which costs `length` values. */
berth_status brt_check_empty_vectors(const char *name, const brt_vectors *vectors, int64_t length,
                                     berth_error *error);

/* A brt_file_writer of brt_vectors, as an array file with 17 digits. */
void brt_write_vectors(FILE *stream, const void *vectors);

#endif

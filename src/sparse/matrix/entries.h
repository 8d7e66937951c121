/* The caller's description of a matrix: checking it, and listing where its values lie. */
#ifndef BERTH_SPARSE_MATRIX_ENTRIES_H
#define BERTH_SPARSE_MATRIX_ENTRIES_H

#include <berth/sparse.h>

/* Unknowns, and entries with the diagonal filled in, are counted in 32 bits. */
#define BRT_MOST_ENTRIES (INT32_MAX - 1)

/* Item k of a caller's index array. */
static inline int64_t brt_index_at(const void *array, int index_bits, int64_t k) {
    return index_bits == 64 ? ((const int64_t *)array)[k] : ((const int32_t *)array)[k];
}

/* The compressed rows or columns, which is one less than the starts. */
static inline int64_t brt_line_count(const berth_matrix *matrix) {
    return matrix->layout == BERTH_CSC ? matrix->cols : matrix->rows;
}

/* Checks the fields that say how long the arrays are. It reads no array. */
berth_status brt_check_shape(const berth_matrix *matrix, berth_error *error);

/* Checks the starts and the indices, which are on the host. The calls below need that done. */
berth_status brt_check_entries(const berth_matrix *matrix, int threads, berth_error *error);

int64_t brt_entry_count(const berth_matrix *matrix);

/* The same pattern as 32-bit triplets, with no values. Free the result after a failure too. */
berth_status brt_copy_as_triplets(const berth_matrix *matrix, berth_matrix *triplets,
                                  berth_error *error);

/* For triplets whose arrays Berth made. */
void brt_matrix_free(berth_matrix *matrix);

#endif

/* The one form of a matrix inside the solver: square, sorted, with every diagonal entry, and with
 * the way from the caller's values to its own. */
#ifndef BERTH_SPARSE_MATRIX_MATRIX_H
#define BERTH_SPARSE_MATRIX_MATRIX_H

#include "base/error.h"
#include "kernels/sources.h"
#include "sparse/matrix/entries.h"
#include "sparse/matrix/pattern.h"
#include "sparse/matrix/scalars.h"

/* In a triangle, a row's level is one more than the highest among those of its other columns. */
typedef struct {
    int32_t *of_row; /* NULL unless they were asked for */
    int32_t count;
} brt_levels;

/* Of the caller's entries that are added up: for each list, its length and then its sources. */
typedef struct {
    int32_t *items;
    int32_t count;
} brt_duplicates;

/* A symmetric matrix stores the values of its lower triangle. If the caller gives the upper one
 * too, its values follow in the same order, so that a residual is that of the caller's own matrix.
 */
typedef struct {
    int32_t n;
    int32_t entries;     /* that are stored */
    int32_t value_count; /* the entries, or twice as many */
    berth_scalar type;   /* of the caller's values. Importing leaves this and the next to be set. */
    bool is_hermitian;   /* a symmetric matrix whose triangles are each other's conjugates */
    bool is_symmetric;
    brt_pattern triangle; /* of a symmetric matrix */
    brt_csr rows;         /* whole, whatever is stored */
    brt_csr columns;      /* of an unsymmetric matrix */
    int32_t *diagonals;   /* each row's value index */
    int32_t below;        /* how many entries of an unsymmetric matrix lie below the diagonal */
    brt_levels lower_levels;
    brt_levels upper_levels;

    int32_t given;    /* how many values the caller passes for one matrix */
    int32_t *sources; /* for each value; NULL if the caller's are in this order */
    brt_duplicates lists;
    int32_t *conjugates; /* whether each value is its source's conjugate; NULL if none is */

    /* An augmented matrix, [α I  T; Tᵀ 0], has this many rows in T. Otherwise it is 0. */
    int32_t tall;
    bool is_wide; /* T is the transpose of the caller's matrix */

    berth_triangle given_triangle;
    int base;
} brt_matrix;

/* Reads a square matrix as symmetric. It has passed brt_check_entries. Here and below, free the
 * result after a failure too. */
berth_status brt_import_symmetric(const berth_matrix *given, int threads, brt_matrix *matrix,
                                  berth_error *error);

/* T is the given matrix or its transpose, whichever is tall. One triangle of a symmetric or
 * Hermitian matrix stands for both. */
berth_status brt_import_augmented(const berth_matrix *given, bool is_hermitian, int threads,
                                  brt_matrix *matrix, berth_error *error);

typedef struct {
    bool mirrors;        /* the one triangle that is given stands for both */
    berth_triangle side; /* that is kept */
    bool has_unit_diagonal;
} brt_unfolding;

/* Reads a square matrix as it is given, so `how` does not mirror. */
berth_status brt_import_general(const berth_matrix *given, brt_unfolding how, int threads,
                                brt_matrix *matrix, berth_error *error);

/* The unsymmetric matrix with the same values from the caller. */
berth_status brt_unfold(const brt_matrix *symmetric, brt_unfolding how, brt_matrix *matrix,
                        berth_error *error);

/* It must follow the import or unfolding of an unsymmetric matrix, which may leave out its columns.
 * It also finds the levels of the triangles that need them. */
berth_status brt_complete_matrix(brt_matrix *matrix, bool needs_lower, bool needs_upper,
                                 int threads, berth_error *error);

/* Whether a sample of a general matrix's compressed lines shows that it is neither triangular,
 * symmetric nor Hermitian. Its values are on the host. */
bool brt_is_plainly_unsymmetric(const berth_matrix *given, berth_scalar type);

void brt_release_matrix(brt_matrix *matrix);
int64_t brt_matrix_bytes(const brt_matrix *matrix);

static inline int32_t brt_source_of(const brt_matrix *matrix, int32_t value_index) {
    return matrix->sources ? matrix->sources[value_index] : value_index;
}

/* Where a row's diagonal lies among the whole rows' entries. */
static inline int32_t brt_diagonal_entry(const brt_matrix *matrix, int32_t row) {
    return matrix->is_symmetric ? matrix->rows.rowptr[row + 1] -
                                      (matrix->diagonals[row + 1] - matrix->diagonals[row])
                                : matrix->diagonals[row];
}

/* How many entries off the diagonal are given below it, above it and, of a symmetric matrix, on
 * both sides. */
typedef struct {
    int32_t below;
    int32_t above;
    int32_t both;
} brt_sides;

brt_sides brt_count_sides(const brt_matrix *matrix);

/* Names a value that is not finite by the caller's row and column. */
berth_status brt_name_bad_value(const brt_matrix *matrix, int32_t value_index, double value,
                                berth_error *error);

/* Puts "member M: " before a message, where there is a batch, and yields `status`. */
static inline berth_status brt_name_member(int batch, int member, berth_status status,
                                           berth_error *error) {
    if (status && error && batch > 1) {
        brt_describe(error, status, "member %d: %s", member, error->message);
    }
    return status;
}

#endif

/* A square matrix by rows in a machine's memory, and the way there from the caller's values. */
#ifndef BERTH_SPARSE_ITERATIVE_STORED_H
#define BERTH_SPARSE_ITERATIVE_STORED_H

#include "sparse/iterative/sums.h"

#include <berth/sparse.h>

typedef struct {
    bool is_triangular;
    berth_triangle triangle; /* of a triangular one: BERTH_BOTH takes the side that has entries */
    bool has_unit_diagonal;
    bool is_symmetric; /* if both triangles are given, their values must agree */
} brt_matrix_form;

/* Columns ascend, and every row has its diagonal. It must not move. */
typedef struct {
    brt_machine *machine;
    brt_matrix_form form;
    berth_triangle given_triangle;
    int base;
    int32_t n;
    int32_t entries;
    int32_t given;
    int32_t source_count;

    int32_t *starts;
    int32_t *columns;
    int32_t *diagonals;
    int32_t *sources; /* for take_values */
    int32_t *mirrors; /* only where symmetry is checked */
    double *values;
    double *staged; /* a host array on its way to a GPU */
} brt_stored_matrix;

/* `matrix` holds host arrays. */
berth_status brt_store_matrix(brt_machine *machine, const berth_matrix *matrix,
                              brt_matrix_form form, brt_stored_matrix *stored, berth_error *error);

/* Both serve until the machine is reserved. The transpose is for brt_rows_free. */
brt_rows brt_rows_of(const brt_stored_matrix *stored);
brt_rows brt_transpose(const brt_stored_matrix *stored);
void brt_rows_free(brt_rows *rows);

/* Both take the caller's array, and name a value that is not finite or breaks symmetry. */
berth_status brt_take_values(const brt_stored_matrix *stored, const double *values,
                             berth_error *error);
berth_status brt_take_diagonal(const brt_stored_matrix *stored, const double *diagonal,
                               berth_error *error);

/* The first row whose pivot among `values` is lost beside the matrix's own entry, or -1. */
int32_t brt_find_bad_pivot(const brt_stored_matrix *stored, const double *values,
                           bool must_be_positive, double *pivot);

/* The row that holds an entry. */
int32_t brt_row_of(const brt_stored_matrix *stored, int32_t entry);

#endif

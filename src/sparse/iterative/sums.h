/* A sum for each row of a sparse matrix: products, and substitution with a triangle. */
#ifndef BERTH_SPARSE_ITERATIVE_SUMS_H
#define BERTH_SPARSE_ITERATIVE_SUMS_H

#include "sparse/iterative/schedule.h"
#include "sparse/iterative/vectors.h"

/* Compressed rows on the host, of any shape. They hold no values, only where to find them. */
typedef struct {
    int32_t count;
    const int32_t *starts;
    const int32_t *indices;
    const int32_t *places; /* of each entry among the values; NULL for the entry's own number */
} brt_rows;

/* The same by the positions of a schedule, in a machine's memory. It must not move. */
typedef struct {
    brt_schedule schedule;
    int32_t levels; /* the longest chain of rows that need each other */
    int32_t *order;
    int32_t *starts;
    int32_t *indices;
    int32_t *places;
} brt_row_sums;

void brt_plan_product(brt_machine *machine, brt_rows rows, brt_row_sums *sums);

/* Takes the entries below the diagonal of a square matrix, or those above. */
void brt_plan_substitution(brt_machine *machine, brt_rows rows, bool lower, brt_row_sums *sums);

/* Frees what the machine does not own. */
void brt_row_sums_free(brt_row_sums *sums);

/* y = A x, r = b - A x, and each row's sum of magnitudes. x is apart from the result. */
void brt_multiply(brt_machine *machine, const brt_row_sums *sums, const double *values,
                  brt_vector x, brt_vector y);
void brt_subtract_product(brt_machine *machine, const brt_row_sums *sums, const double *values,
                          brt_vector x, brt_vector b, brt_vector r);
void brt_add_magnitudes(brt_machine *machine, const brt_row_sums *sums, const double *values,
                        brt_vector y);

typedef struct {
    const double *values;
    const int32_t *diagonals; /* each row's place */
    double *work;             /* as long as the right-hand sides */
    double alpha;
    int mode; /* MODE_PLAIN, or how the diagonal multiplies b first */
    int vectors;
} brt_substitution;

/* x = alpha T⁻¹ b, where x may be b. */
void brt_substitute(brt_machine *machine, const brt_row_sums *sums, brt_substitution how,
                    brt_vector b, brt_vector x);

#endif

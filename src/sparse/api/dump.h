/* BERTH_DUMP: each matrix that is factored, as a Matrix Market file. */
#ifndef BERTH_SPARSE_DUMP_H
#define BERTH_SPARSE_DUMP_H

#include "sparse/driver/solver.h"

typedef struct brt_dumper brt_dumper;

/* Leaves NULL unless the variable is set. Free the result after a failure too. */
berth_status brt_dumper_start(const berth_matrix *matrix, const berth_solver *solver,
                              brt_dumper **dumper, berth_error *error);
void brt_dumper_free(brt_dumper *dumper);

/* Writes the matrices that new values or a new diagonal give. A failure is only logged. */
void brt_dump(brt_dumper *dumper, brt_gpu *gpu, const void *array, bool is_diagonal);

#endif

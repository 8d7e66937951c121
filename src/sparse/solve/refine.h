/* Iterative refinement of a block of answers, with any inverse. */
#ifndef BERTH_SPARSE_SOLVE_REFINE_H
#define BERTH_SPARSE_SOLVE_REFINE_H

#include "base/progress.h"
#include "sparse/linalg/spmat.h"

typedef struct {
    brt_measure measure;
    int steps;
    bool is_active; /* refinement takes only those that the caller marks */
    double last_correction;
    double next_correction; /* if they go on shrinking as they last did */
} brt_answer;

typedef struct {
    const brt_spmat *a;
    brt_op op;
    brt_dense b;
    brt_dense x;
    brt_answer *answers; /* on the host, for each vector */
    brt_progress progress;

    /* Work space: in the queue's memory, and then on the host. */
    brt_dense r;
    brt_dense trial;
    int *chosen;
    double *sizes; /* only for an inverse that needs them, and one vector */
    brt_measure *measures;
    int *is_better;
} brt_refinement;

/* Measures x, and improves it by at most `most_steps` steps. A failure goes into the queue. */
void brt_refine(const brt_refinement *work, brt_operator inverse, int most_steps);

#endif

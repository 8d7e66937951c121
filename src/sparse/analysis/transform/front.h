/* Threshold pivoting within one dense frontal matrix. */
#ifndef BERTH_SPARSE_TRANSFORM_FRONT_H
#define BERTH_SPARSE_TRANSFORM_FRONT_H

#include "sparse/analysis/transform/transform.h"

/* Rows and columns are named by the unknowns of the search's start. */
typedef struct {
    int32_t size;
    int32_t summed; /* the first rows and columns, which lack no update and so may be pivots */
    int32_t done;   /* those of them that are eliminated */
    int32_t *rows;
    int32_t *columns;
    double *values; /* by rows */
} brt_front;

typedef struct {
    const brt_transform *start;
    brt_transform *transform;
    bool is_symmetric;
    int32_t chosen;   /* how much of the order is known */
    double work_left; /* in multiplications; elimination stops when it runs out */
    const brt_progress *progress;
    berth_error *error;
    bool is_cancelled; /* which also ends the work */
} brt_pivot_record;

/* Eliminates what it safely can. The rest of the summed part is delayed, or at a root dropped. */
void brt_eliminate_front(brt_front *front, bool is_root, brt_pivot_record *record);

#endif

/* The shortest augmenting path from an unmatched row. A search changes nothing that others read. */
#ifndef BERTH_SPARSE_TRANSFORM_PATHS_H
#define BERTH_SPARSE_TRANSFORM_PATHS_H

#include "base/list.h"
#include "sparse/analysis/transform/scaling.h"

typedef struct {
    const brt_scaling *scaling;
    int32_t *row_of;   /* or -1 */
    bool *is_dead_end; /* the columns from which no path leads to a free one */
} brt_matching;

typedef struct {
    double distance;
    int32_t column;
    int32_t before; /* the settled column whose row reached it, or -1 for the root */
} brt_visit;

typedef struct {
    double length;    /* infinite if there is no path */
    brt_list settled; /* brt_visit, and last the free column. It tells of a lack of memory */
} brt_path;

/* One thread's work space, which starts as zero. */
typedef struct {
    int32_t *visit_of; /* from 1, or 0 for a column that the search has not reached */
    brt_list visits;
    brt_list offers;
} brt_searcher;

void brt_find_path(const brt_matching *matching, int32_t root, brt_searcher *searcher,
                   brt_path *path);
void brt_searcher_free(brt_searcher *searcher);

#endif

/* Finding a small vertex separator that leaves two sides of about one weight. */
#ifndef BERTH_SPARSE_ORDER_SEPARATOR_H
#define BERTH_SPARSE_ORDER_SEPARATOR_H

#include "sparse/analysis/order/coarsen.h"
#include "sparse/analysis/order/cut.h"

/* A graph of so many vertices is cut without coarsening. */
enum { BRT_COARSEST = 60 };

typedef struct {
    bool levels;    /* whether to try a breadth-first level */
    int multilevel; /* how many multilevel cuts to try */
} brt_tries;

/* At least one cut must be tried. `root` is a vertex at the rim of the graph, for the levels. The
 * multilevel cuts use the part's coarser levels, and add those that it lacks. `level_cost` receives
 * the cost of the level's cut, or infinity. The result does not depend on `threads`. */
bool brt_separate(brt_level *part, brt_tries tries, int32_t root, uint64_t seed, int threads,
                  brt_cut *cut, double *level_cost);

#endif

/* A level schedule: the order in which sums that need each other are computed, and how a GPU's
 * groups share them. */
#ifndef BERTH_SPARSE_TRIANGULAR_SCHEDULE_H
#define BERTH_SPARSE_TRIANGULAR_SCHEDULE_H

#include "sparse/linalg/dense.h"

typedef struct {
    bool works_in_place; /* so no group can tell a result that is still to come; set it first */
    int32_t count;
    level_task *tasks;
    brt_list ranges;
    brt_list undeclared; /* the tasks, until an arena has them */
} brt_schedule;

/* An item needs only those of lower levels. */
typedef struct {
    int32_t count;
    int32_t *levels;
    const int32_t *lengths; /* of their sums */
} brt_items;

/* A GPU's schedule. `order` receives the item at each position, and each item's level gives way to
 * its position. It fails for a lack of memory, or in a cancelled phase. */
bool brt_plan_schedule(const brt_gpu *gpu, brt_items items, int threads, int32_t *order,
                       brt_schedule *schedule);

/* It must follow, even after a failure. */
void brt_declare_schedule(brt_arena *arena, brt_schedule *schedule);

/* Whether the GPU's groups wait for each other, so that results must start as unwritten. */
bool brt_chains(const brt_gpu *gpu);

#endif

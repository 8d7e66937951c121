/* A level schedule: the order in which sums that need each other are computed, and how a GPU's
 * groups share them. */
#ifndef BERTH_SPARSE_TRIANGULAR_SCHEDULE_H
#define BERTH_SPARSE_TRIANGULAR_SCHEDULE_H

#include "sparse/linalg/dense.h"

typedef struct {
    int32_t count;
    level_task *tasks;
    brt_list ranges;
} brt_schedule;

/* `order` lists `count` items, each after those that it needs. For a GPU it is sorted again, by
 * their levels and lengths. With `levels` NULL no item needs another. */
void brt_plan_schedule(brt_arena *arena, int32_t count, const int32_t *levels,
                       const int32_t *lengths, int32_t *order, brt_schedule *schedule);

/* Whether the GPU's groups wait for each other, so that results must start as unwritten. */
bool brt_chains(const brt_gpu *gpu);

#endif

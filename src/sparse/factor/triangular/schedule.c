#include "sparse/factor/triangular/schedule.h"

#include "base/memory.h"
#include "base/numbers.h"

#include <string.h>

enum {
    /* One group does a level of this many tasks sooner than another launch starts. */
    MOST_TASKS_IN_TURN = 2,
    /* Keeps such a launch far inside a display's watchdog. */
    MOST_LEVELS_IN_TURN = 4096,
    /* A chained group fetches its terms while about this many levels finish. Groups beyond those
     * would only slow the others by spinning. */
    LEVELS_AHEAD = 12,
    GROUPS_PER_UNIT = 4
};

bool brt_chains(const brt_gpu *gpu) {
    return gpu && brt_gpu_traits_of(gpu)->can_wait_across_groups;
}

static int32_t lanes_for(int32_t length) {
    int32_t lanes = 1;
    while (lanes < TASK_THREADS && TERMS_PER_LANE * lanes < length) {
        lanes *= 2;
    }
    return lanes;
}

/* A stable counting sort. `spare` is as long as `order`. */
static bool sort_by(const int32_t *keys, int32_t count, int32_t *order, int32_t *spare) {
    int32_t highest = 0;
    for (int32_t p = 0; p < count; p++) {
        highest = (int32_t)brt_max(highest, keys[order[p]]);
    }
    int32_t *starts = BRT_NEW_ZEROED(int32_t, (int64_t)highest + 2);
    if (!starts) {
        return false;
    }
    for (int32_t p = 0; p < count; p++) {
        starts[keys[order[p]] + 1]++;
    }
    for (int32_t key = 0; key < highest; key++) {
        starts[key + 1] += starts[key];
    }
    for (int32_t p = 0; p < count; p++) {
        spare[starts[keys[order[p]]]++] = order[p];
    }
    memcpy(order, spare, (size_t)count * sizeof *order);
    brt_free(starts);
    return true;
}

/* Leaves the first task of each level in `level_starts`, and then the number of tasks. */
static void cut_tasks(int32_t count, const int32_t *levels, const int32_t *lanes,
                      const int32_t *order, brt_list *tasks, brt_list *level_starts) {
    level_task *task = NULL;
    for (int32_t p = 0; p < count; p++) {
        const int32_t item = order[p];
        const bool starts_level = p == 0 || (levels && levels[item] != levels[order[p - 1]]);
        if (starts_level) {
            BRT_ADD(level_starts, int32_t, (int32_t)tasks->count);
        }
        if (starts_level || task->lanes != lanes[item] ||
            task->count * task->lanes == TASK_THREADS) {
            if (!(task = BRT_EXTEND(tasks, level_task, 1))) {
                return;
            }
            *task = (level_task){.first = p, .lanes = lanes[item]};
        }
        task->count++;
    }
    BRT_ADD(level_starts, int32_t, (int32_t)tasks->count);
}

static void add_chained_range(const brt_gpu *gpu, const int32_t *starts, int64_t levels,
                              brt_list *ranges) {
    int64_t groups = 0;
    for (int64_t level = 0; level < levels; level++) {
        groups = brt_max(groups, starts[brt_min(level + LEVELS_AHEAD, levels)] - starts[level]);
    }
    const brt_gpu_traits *traits = brt_gpu_traits_of(gpu);
    groups = brt_min(groups, (int64_t)GROUPS_PER_UNIT * traits->compute_units);
    const int64_t span = traits->launch_flops < INT64_MAX ? MOST_LEVELS_IN_TURN : levels;
    for (int64_t level = 0; level < levels; level += span) {
        BRT_ADD(ranges, brt_task_range, starts[level], starts[brt_min(level + span, levels)],
                (int)groups, true);
    }
}

static void add_level_ranges(const int32_t *starts, int64_t levels, brt_list *ranges) {
    for (int64_t level = 0; level < levels;) {
        int64_t end = level;
        while (end < brt_min(levels, level + MOST_LEVELS_IN_TURN) &&
               starts[end + 1] - starts[end] <= MOST_TASKS_IN_TURN) {
            end++;
        }
        const int groups = end > level ? 1 : starts[++end] - starts[level];
        BRT_ADD(ranges, brt_task_range, starts[level], starts[end], groups, false);
        level = end;
    }
}

static bool plan_tasks(const brt_gpu *gpu, const int32_t *levels, const int32_t *lanes,
                       const int32_t *order, brt_schedule *schedule) {
    brt_list starts = {0};
    cut_tasks(schedule->count, levels, lanes, order, &schedule->undeclared, &starts);
    const bool has_room = !schedule->undeclared.lacked_memory && !starts.lacked_memory;
    if (has_room && brt_chains(gpu) && !schedule->works_in_place && starts.count > 2) {
        add_chained_range(gpu, starts.items, starts.count - 1, &schedule->ranges);
    } else if (has_room) {
        add_level_ranges(starts.items, starts.count - 1, &schedule->ranges);
    }
    brt_list_free(&starts);
    return has_room && !schedule->ranges.lacked_memory;
}

bool brt_plan_schedule(const brt_gpu *gpu, int32_t count, const int32_t *levels,
                       const int32_t *lengths, int32_t *order, brt_schedule *schedule) {
    schedule->count = count;
    if (!gpu || count == 0) {
        return true;
    }
    int32_t *lanes = BRT_NEW(int32_t, count);
    int32_t *spare = BRT_NEW(int32_t, count);
    bool lanes_differ = false;
    for (int32_t item = 0; lanes && item < count; item++) {
        lanes[item] = lanes_for(lengths[item]);
        lanes_differ |= lanes[item] != lanes[0];
    }
    const bool has_room = lanes && spare &&
                          (!lanes_differ || sort_by(lanes, count, order, spare)) &&
                          (!levels || sort_by(levels, count, order, spare)) &&
                          plan_tasks(gpu, levels, lanes, order, schedule);
    brt_free(lanes);
    brt_free(spare);
    return has_room;
}

void brt_declare_schedule(brt_arena *arena, brt_schedule *schedule) {
    brt_list *tasks = &schedule->undeclared;
    if (tasks->count > 0) {
        BRT_DECLARE(arena, BRT_TABLE, schedule->tasks, tasks->count);
    }
    if (schedule->tasks) {
        memcpy(schedule->tasks, tasks->items, (size_t)tasks->count * sizeof(level_task));
    }
    brt_list_free(tasks);
}

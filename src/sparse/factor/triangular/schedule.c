#include "sparse/factor/triangular/schedule.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "os/pool.h"
#include "sparse/matrix/counting_sort.h"
#include "sparse/matrix/pattern.h"

#include <stdatomic.h>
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

/* Items are sorted by level, and then by the power of two that is their lanes. */
typedef struct {
    int32_t *keys;
    const int32_t *lengths;
    int32_t *order;
    int classes;
    _Atomic int32_t highest;
    _Atomic int32_t longest;
} sorter;

static void raise_to(_Atomic int32_t *most, int32_t value) {
    for (int32_t seen = *most; seen < value && !atomic_compare_exchange_weak(most, &seen, value);) {
    }
}

static void find_extremes(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    sorter *s = context;
    int32_t highest = 0;
    int32_t longest = 0;
    for (int64_t item = first; item < end; item++) {
        highest = s->keys[item] > highest ? s->keys[item] : highest;
        longest = s->lengths[item] > longest ? s->lengths[item] : longest;
    }
    raise_to(&s->highest, highest);
    raise_to(&s->longest, longest);
}

static void find_keys(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const sorter s = *(sorter *)context;
    for (int64_t item = first; item < end; item++) {
        int power = 0;
        while (power + 1 < s.classes && TERMS_PER_LANE << power < s.lengths[item]) {
            power++;
        }
        s.keys[item] = s.keys[item] * s.classes + power;
    }
}

static void place_items(void *context, int32_t first, int32_t end, int32_t *cursors, bool stores) {
    const sorter s = *(sorter *)context;
    for (int32_t item = first; item < end; item++) {
        const int32_t position = cursors[s.keys[item]]++;
        if (stores) {
            s.order[position] = item;
            s.keys[item] = position;
        }
    }
}

/* Leaves the first task of each level in `level_starts`, and then the number of tasks. */
static void cut_tasks(const int32_t *starts, int32_t levels, int classes, brt_list *tasks,
                      int32_t *level_starts) {
    for (int32_t level = 0; level < levels; level++) {
        level_starts[level] = (int32_t)tasks->count;
        for (int power = 0; power < classes; power++, starts++) {
            const int most = TASK_THREADS >> power;
            for (int64_t first = starts[0]; first < starts[1]; first += most) {
                BRT_ADD(tasks, level_task, (int)first, (int)brt_min(starts[1] - first, most),
                        .lanes = 1 << power);
            }
        }
    }
    level_starts[levels] = (int32_t)tasks->count;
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

/* Few lanes will do for any sum, so fewer classes keep the keys of a long chain in range. */
static int count_classes(int32_t levels, int32_t longest) {
    int classes = 1;
    while (1 << classes <= TASK_THREADS && TERMS_PER_LANE << (classes - 1) < longest &&
           classes < INT32_MAX / levels) {
        classes++;
    }
    return classes;
}

bool brt_plan_schedule(const brt_gpu *gpu, brt_items items, int threads, int32_t *order,
                       brt_schedule *schedule) {
    schedule->count = items.count;
    if (items.count == 0) {
        return true;
    }
    sorter s = {items.levels, items.lengths, .order = order};
    brt_parallel_for(brt_threads_for(items.count, threads), items.count, BRT_EVEN_RANGES,
                     find_extremes, &s);
    const int32_t levels = s.highest + 1;
    s.classes = count_classes(levels, s.longest);
    int32_t *starts = BRT_NEW(int32_t, (int64_t)levels * s.classes + 1);
    int32_t *level_starts = BRT_NEW(int32_t, levels + INT64_C(1));
    brt_parallel_for(brt_threads_for(items.count, threads), items.count, BRT_EVEN_RANGES, find_keys,
                     &s);
    const bool is_sorted =
        starts && level_starts &&
        brt_counting_sort((brt_sorting){items.count, NULL, levels * s.classes, place_items, &s},
                          threads, starts);
    if (is_sorted) {
        cut_tasks(starts, levels, s.classes, &schedule->undeclared, level_starts);
        if (brt_chains(gpu) && !schedule->works_in_place && levels > 1) {
            add_chained_range(gpu, level_starts, levels, &schedule->ranges);
        } else {
            add_level_ranges(level_starts, levels, &schedule->ranges);
        }
    }
    brt_free(starts);
    brt_free(level_starts);
    return is_sorted && !schedule->undeclared.lacked_memory && !schedule->ranges.lacked_memory;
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

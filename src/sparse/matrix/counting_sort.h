/* A stable counting sort on several threads, whose result does not depend on their number. */
#ifndef BERTH_SPARSE_MATRIX_COUNTING_SORT_H
#define BERTH_SPARSE_MATRIX_COUNTING_SORT_H

#include <stdbool.h>
#include <stdint.h>

/* Visits the items of the lines from `first` to `end`. Each item's place is cursors[key]++. It is
 * called twice, and only the second time, with `stores`, do the places mean anything. */
typedef void brt_item_visitor(void *context, int32_t first, int32_t end, int32_t *cursors,
                              bool stores);

/* Each key gives way to its item's place. Scattered keys go faster so than one at a time. */
static inline void brt_take_places(int32_t *cursors, int32_t *keys, int count) {
    for (int k = 0; k < count; k++) {
        __builtin_prefetch(&cursors[keys[k]], 1);
    }
    for (int k = 0; k < count; k++) {
        keys[k] = cursors[keys[k]]++;
    }
}

typedef struct {
    int32_t lines;
    const int32_t *offsets; /* lines + 1, by which threads share them; NULL if each is one item */
    int32_t keys;
    brt_item_visitor *visit;
    void *context;
} brt_sorting;

/* `starts` receives the first place of each key, and then the number of items. It fails only for
 * lack of memory or in a cancelled phase. */
bool brt_counting_sort(brt_sorting sorting, int threads, int32_t *starts);

/* Turns the counts in starts[1] to starts[lines] into starts, and returns their sum. */
int64_t brt_add_up(int32_t *starts, int32_t lines, int threads);

#endif

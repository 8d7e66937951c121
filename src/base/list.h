/* An array that grows. A lack of memory sticks, so a builder checks once, at its end. */
#ifndef BERTH_BASE_LIST_H
#define BERTH_BASE_LIST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    void *items; /* for brt_free */
    int64_t count;
    int64_t capacity;
    size_t item_bytes;
    bool lacked_memory;
} brt_list;

/* Returns the first of `count` new items, which are not set, or NULL. Earlier items may move. */
void *brt_list_extend(brt_list *list, int64_t count, size_t item_bytes);
void brt_list_add(brt_list *list, const void *item, size_t item_bytes);
void brt_list_free(brt_list *list);

#define BRT_EXTEND(list, type, count) ((type *)brt_list_extend(list, count, sizeof(type)))
#define BRT_ADD(list, type, ...) brt_list_add(list, &(type){__VA_ARGS__}, sizeof(type))

#endif

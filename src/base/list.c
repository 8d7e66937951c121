#include "base/list.h"

#include "base/memory.h"
#include "base/numbers.h"

#include <string.h>

void *brt_list_extend(brt_list *list, int64_t count, size_t item_bytes) {
    list->item_bytes = item_bytes;
    if (!list->lacked_memory && (!list->items || list->count + count > list->capacity)) {
        int64_t capacity = brt_max(list->count + count, 2 * list->capacity);
        void *items = brt_reallocate(list->items, capacity, item_bytes);
        list->lacked_memory = !items;
        if (items) {
            list->items = items;
            list->capacity = capacity;
        }
    }
    if (list->lacked_memory) {
        return NULL;
    }
    list->count += count;
    return (char *)list->items + (size_t)(list->count - count) * item_bytes;
}

void brt_list_add(brt_list *list, const void *item, size_t item_bytes) {
    void *place = brt_list_extend(list, 1, item_bytes);
    if (place) {
        memcpy(place, item, item_bytes);
    }
}

void brt_list_free(brt_list *list) {
    brt_free(list->items);
    *list = (brt_list){0};
}

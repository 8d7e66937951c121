/* Host memory, through the caller's allocator. A count of zero gives a valid block; a negative or
 * overflowing one gives NULL, as a lack of memory does. */
#ifndef BERTH_BASE_MEMORY_H
#define BERTH_BASE_MEMORY_H

#include <stddef.h>
#include <stdint.h>

void *brt_allocate(int64_t count, size_t item_bytes);
void *brt_allocate_zeroed(int64_t count, size_t item_bytes);

/* On failure the old block stays valid. */
void *brt_reallocate(void *block, int64_t count, size_t item_bytes);

char *brt_copy_text(const char *text);
void brt_free(void *block);

#define BRT_NEW(type, count) ((type *)brt_allocate(count, sizeof(type)))
#define BRT_NEW_ZEROED(type, count) ((type *)brt_allocate_zeroed(count, sizeof(type)))
#define BRT_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

#endif

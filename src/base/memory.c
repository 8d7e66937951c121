#include "base/memory.h"

#include <berth/berth.h>

#include <string.h>

void *brt_reallocate(void *block, int64_t count, size_t item_bytes) {
    int64_t bytes;
    if (count < 0 || __builtin_mul_overflow(count, item_bytes, &bytes)) {
        return NULL;
    }
    berth_allocator allocator = berth_get_allocator();
    return allocator.reallocate(block, bytes > 0 ? (size_t)bytes : 1, allocator.context);
}

void *brt_allocate(int64_t count, size_t item_bytes) {
    return brt_reallocate(NULL, count, item_bytes);
}

void *brt_allocate_zeroed(int64_t count, size_t item_bytes) {
    void *block = brt_allocate(count, item_bytes);
    return block ? memset(block, 0, (size_t)count * item_bytes) : NULL;
}

char *brt_copy_text(const char *text) {
    size_t bytes = strlen(text) + 1;
    char *copy = brt_allocate(1, bytes);
    return copy ? memcpy(copy, text, bytes) : NULL;
}

void brt_free(void *block) {
    if (block) {
        berth_allocator allocator = berth_get_allocator();
        allocator.release(block, allocator.context);
    }
}

#include "os/heap.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LARGE_BLOCK_BYTES = 4 << 20 };

/* Filling a large block through small pages takes longer than most passes over it. */
void *brt_heap_reallocate(void *block, size_t bytes, void *context) {
    (void)context;
    char *moved = realloc(block, bytes);
    if (moved && bytes >= LARGE_BLOCK_BYTES) {
        size_t into_page = (uintptr_t)moved % (size_t)sysconf(_SC_PAGESIZE);
        madvise(moved - into_page, bytes + into_page, MADV_HUGEPAGE);
    }
    return moved;
}

void brt_heap_release(void *block, void *context) {
    (void)context;
    free(block);
}

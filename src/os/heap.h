/* The default allocator. */
#ifndef BERTH_OS_HEAP_H
#define BERTH_OS_HEAP_H

#include <stddef.h>

void *brt_heap_reallocate(void *block, size_t bytes, void *context);
void brt_heap_release(void *block, void *context);

#endif

/* The public, process-wide settings. They live in libberth alone, so that libberth-sparse
 * sees the same allocator and log. */
#include "os/system.h"

#include <berth/berth.h>

#include <stdlib.h>

enum { LARGE_BLOCK_BYTES = 4 << 20 };

static void *system_reallocate(void *block, size_t bytes, void *context) {
    (void)context;
    char *moved = realloc(block, bytes);
    if (moved && bytes >= LARGE_BLOCK_BYTES) {
        brt_prefer_large_pages(moved, bytes);
    }
    return moved;
}

static void system_release(void *block, void *context) {
    (void)context;
    free(block);
}

static berth_allocator current_allocator = {system_reallocate, system_release, NULL};
static berth_log current_log;

const char *berth_version(void) {
    return BERTH_VERSION;
}

const char *berth_status_name(berth_status status) {
#define STATUS_NAME(name) #name,
    static const char *const names[] = {BERTH_STATUSES(STATUS_NAME)};
    return (size_t)status < sizeof names / sizeof *names ? names[status] : "unknown status";
}

void berth_set_allocator(const berth_allocator *allocator) {
    current_allocator =
        allocator ? *allocator : (berth_allocator){system_reallocate, system_release, NULL};
}

berth_allocator berth_get_allocator(void) {
    return current_allocator;
}

void berth_set_log(const berth_log *log) {
    current_log = log ? *log : (berth_log){0};
}

berth_log berth_get_log(void) {
    return current_log;
}

/* The public, process-wide settings. They live in libberth alone, so that libberth-sparse
 * sees the same allocator and log. */
#include "os/heap.h"

#include <berth/berth.h>

static berth_allocator current_allocator = {brt_heap_reallocate, brt_heap_release, NULL};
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
        allocator ? *allocator : (berth_allocator){brt_heap_reallocate, brt_heap_release, NULL};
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

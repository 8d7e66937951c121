#include "runtime.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { MOST_BLOCKS = 256, ON_HOST = -1, GUARD_BYTES = 1 << 16 };

typedef struct {
    char *start;
    size_t bytes;
    int device;
} block;

static block blocks[MOST_BLOCKS];
static int block_count;

static block *block_at(const void *address) {
    for (block *b = blocks; b < blocks + block_count; b++) {
        if ((uintptr_t)address - (uintptr_t)b->start < b->bytes) {
            return b;
        }
    }
    return NULL;
}

bool is_reachable(const void *address, size_t bytes) {
    const block *b = block_at(address);
    return b && (b->device == ON_HOST || b->device == current_device) &&
           (const char *)address + bytes <= b->start + b->bytes;
}

void let_host_touch_devices(bool may) {
    for (block *b = blocks; b < blocks + block_count; b++) {
        if (b->device != ON_HOST) {
            mprotect(b->start, b->bytes, may ? PROT_READ | PROT_WRITE : PROT_NONE);
        }
    }
}

static size_t total_bytes(void) {
    const char *mib = getenv("STAND_IN_MIB");
    return (size_t)(mib ? strtol(mib, NULL, 10) : 2048) << 20;
}

static size_t free_bytes(void) {
    size_t left = total_bytes();
    for (block *b = blocks; b < blocks + block_count; b++) {
        left -= b->device == current_device ? b->bytes : 0;
    }
    return left;
}

hipError_t hipDeviceTotalMem(size_t *bytes, hipDevice_t device) {
    (void)device;
    *bytes = total_bytes();
    return CALL(hipSuccess);
}

hipError_t hipMemGetInfo(size_t *free, size_t *total) {
    *total = total_bytes();
    return CALL((*free = free_bytes(), hipSuccess));
}

static hipError_t allocate(void **array, size_t bytes, int device) {
    if (refuse_in_capture()) {
        return refuse_in_capture();
    }
    if (block_count == MOST_BLOCKS || (device != ON_HOST && bytes > free_bytes())) {
        return hipErrorOutOfMemory;
    }
    char *start = mmap(NULL, bytes + GUARD_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED || mprotect(start, bytes, PROT_READ | PROT_WRITE)) {
        return hipErrorOutOfMemory;
    }
    *array = memset(start, 0xff, bytes);
    blocks[block_count++] = (block){start, bytes, device};
    let_host_touch_devices(false);
    ledger.live_objects++;
    ledger.host_bytes += device == ON_HOST ? bytes : 0;
    return hipSuccess;
}

static hipError_t release(void *array, bool is_on_host) {
    block *b = block_at(array);
    if (!b || b->start != array || is_on_host != (b->device == ON_HOST)) {
        return hipErrorInvalidValue;
    }
    finish_queue();
    munmap(b->start, b->bytes + GUARD_BYTES);
    *b = blocks[--block_count];
    ledger.live_objects--;
    return hipSuccess;
}

hipError_t hipMalloc(void **array, size_t bytes) {
    return CALL(allocate(array, bytes, current_device));
}

hipError_t hipHostMalloc(void **array, size_t bytes, unsigned flags) {
    return CALL(flags & ~hipHostMallocNonCoherent ? hipErrorInvalidValue
                                                  : allocate(array, bytes, ON_HOST));
}

hipError_t hipFree(void *array) {
    return UNFAILING_CALL(release(array, false));
}

hipError_t hipHostFree(void *array) {
    return UNFAILING_CALL(release(array, true));
}

static hipError_t describe(hipPointerAttribute_t *facts, const void *address) {
    const block *b = block_at(address);
    *facts = (hipPointerAttribute_t){.device = b && b->device != ON_HOST ? b->device : 0};
    const hipMemoryType type = b && b->device != ON_HOST ? hipMemoryTypeDevice : hipMemoryTypeHost;
#if HIP_VERSION_MAJOR >= 6
    facts->type = b ? type : hipMemoryTypeUnregistered;
    return hipSuccess;
#else
    facts->memoryType = type;
    return b ? hipSuccess : hipErrorInvalidValue;
#endif
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t *facts, const void *address) {
    return UNFAILING_CALL(describe(facts, address));
}

static hipError_t find_range(hipDeviceptr_t *start, size_t *bytes, const block *b) {
    if (!b) {
        return hipErrorNotFound;
    }
    *start = b->start;
    *bytes = b->bytes;
    return hipSuccess;
}

hipError_t hipMemGetAddressRange(hipDeviceptr_t *start, size_t *bytes, hipDeviceptr_t address) {
    return UNFAILING_CALL(find_range(start, bytes, block_at(address)));
}

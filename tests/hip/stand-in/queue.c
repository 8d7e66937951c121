/* Modules, and the work that waits to be run. */
#include "runtime.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static command *first;
static command **last = &first;

hipError_t enqueue(const command *work, hipStream_t stream) {
    if (hipGetStreamDeviceId(stream) != current_device) {
        return hipErrorInvalidHandle;
    }
    if (joins_capture(work)) {
        return hipSuccess;
    }
    *last = malloc(sizeof *work);
    if (!*last) {
        return hipErrorOutOfMemory;
    }
    **last = *work;
    last = &(*last)->next;
    return hipSuccess;
}

hipError_t finish_queue(void) {
    if (refuse_in_capture() || !first) {
        return refuse_in_capture();
    }
    bool is_sound = true;
    let_host_touch_devices(true);
    while (first) {
        command *done = first;
        if (done->bytes) {
            memcpy(done->to, done->from, done->bytes);
        } else {
            is_sound &= run_launch(&done->launch);
        }
        first = done->next;
        free(done);
    }
    last = &first;
    let_host_touch_devices(false);
    return is_sound ? hipSuccess : hipErrorLaunchFailure;
}

hipError_t hipStreamQuery(hipStream_t stream) {
    (void)stream;
    return CALL(finish_queue());
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
    (void)stream;
    return CALL(finish_queue());
}

/* As on a card, a copy of pageable memory is finished on return. */
static hipError_t copy(void *to, const void *from, size_t bytes, hipStream_t stream) {
    const int reachable = is_reachable(to, bytes) + is_reachable(from, bytes);
    hipError_t result = reachable && bytes
                            ? enqueue(&(command){.to = to, .from = from, .bytes = bytes}, stream)
                            : hipErrorInvalidValue;
    ledger.pageable_copies += reachable == 1;
    return result || reachable == 2 ? result : finish_queue();
}

hipError_t hipMemcpyAsync(void *to, const void *from, size_t bytes, hipMemcpyKind kind,
                          hipStream_t stream) {
    return CALL(kind == hipMemcpyDefault ? copy(to, from, bytes, stream) : hipErrorInvalidValue);
}

hipError_t hipMemcpy(void *to, const void *from, size_t bytes, hipMemcpyKind kind) {
    (void)kind;
    return CALL(copy(to, from, bytes, NULL) ?: finish_queue());
}

hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags) {
    (void)flags;
    return CALL((*event = (hipEvent_t)&first, ledger.live_objects++, hipSuccess));
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
    return CALL(event && hipGetStreamDeviceId(stream) == current_device ? hipSuccess
                                                                        : hipErrorInvalidHandle);
}

hipError_t hipEventQuery(hipEvent_t event) {
    return event ? hipStreamQuery(NULL) : hipErrorInvalidHandle;
}

hipError_t hipEventDestroy(hipEvent_t event) {
    return UNFAILING_CALL((ledger.live_objects -= event != NULL, hipSuccess));
}

static hipError_t load(hipModule_t *module, const char *image) {
    const char *target = target_of(current_device);
    const size_t length = strlen(target);
    if (strncmp(image, target, length) != 0 || image[length] != ' ' ||
        !(*module = dlopen(image + length + 1, RTLD_NOW | RTLD_NODELETE))) {
        return hipErrorNoBinaryForGpu;
    }
    ledger.live_objects++;
    ledger.loader = &errno;
    return hipSuccess;
}

hipError_t hipModuleLoadData(hipModule_t *module, const void *image) {
    return CALL(load(module, image));
}

hipError_t hipModuleUnload(hipModule_t module) {
    return UNFAILING_CALL((ledger.live_objects -= !dlclose(module), hipSuccess));
}

hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *name) {
    char symbol[128];
    snprintf(symbol, sizeof symbol, "%s_entry", name);
    *function = dlsym(module, symbol);
    return CALL(*function ? hipSuccess : hipErrorNotFound);
}

hipError_t prepare(command *work, void **arguments) {
    kernel_launch *wanted = &work->launch;
    const kernel_entry *kernel = wanted->kernel;
    if (wanted->threads != kernel->threads || !wanted->groups[0] || !wanted->groups[1] ||
        !wanted->groups[2] || (uint64_t)wanted->groups[0] * wanted->threads > UINT32_MAX) {
        return hipErrorInvalidConfiguration;
    }
    for (int i = 0; i < kernel->count; i++) {
        const void *array = kernel->arguments[i].is_array ? *(void **)arguments[i] : NULL;
        if (kernel->arguments[i].bytes > MOST_ARGUMENT_BYTES ||
            (array && !is_reachable(array, 1))) {
            return hipErrorInvalidValue;
        }
        memcpy(wanted->arguments[i], arguments[i], kernel->arguments[i].bytes);
    }
    wanted->wave_size = strncmp(target_of(current_device), "gfx9", 4) == 0 ? 64 : 32;
    return hipSuccess;
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned groups, unsigned groups_y,
                                 unsigned groups_z, unsigned threads, unsigned threads_y,
                                 unsigned threads_z, unsigned shared_bytes, hipStream_t stream,
                                 void **arguments, void **extra) {
    command work = {
        .launch = {(kernel_entry *)function, {groups, groups_y, groups_z}, .threads = threads}};
    return CALL(threads_y * threads_z != 1 || shared_bytes || extra
                    ? hipErrorInvalidValue
                    : prepare(&work, arguments) ?: (ledger.launches++, enqueue(&work, stream)));
}

/* What the files of the stand-in's libamdhip64 share. */
#ifndef BERTH_TESTS_HIP_RUNTIME_H
#define BERTH_TESTS_HIP_RUNTIME_H

#include "machine.h"

#include <hip/hip_runtime_api.h>

extern _Thread_local int current_device;

/* Such as "gfx906:xnack-"; empty for a device that there is not. */
const char *target_of(int device);

/* A call holds the one lock from begin_call to end_call, and does nothing if the first fails. */
hipError_t begin_call(const char *name);
hipError_t end_call(hipError_t result);
#define CALL(work) end_call(begin_call(__func__) ?: (work))

/* For a call that only frees or looks up, which a lost device does not stop. */
#define UNFAILING_CALL(work) end_call((begin_call(__func__), (work)))

/* Whether the current device can reach those bytes. */
bool is_reachable(const void *address, size_t bytes);
void let_host_touch_devices(bool may);

typedef struct command {
    struct command *next;
    void *to;
    const void *from;
    size_t bytes;
    kernel_launch launch;
} command;

/* Checks a launch, and copies its arguments in. */
hipError_t prepare(command *work, void **arguments);
hipError_t enqueue(const command *work, hipStream_t stream);
hipError_t finish_queue(void);

/* While any stream is being captured, the first adds work to its graph. The second then fails, and
 * spoils the capture, as a call that waits or allocates does on a card. */
bool joins_capture(const command *work);
hipError_t refuse_in_capture(void);

#endif

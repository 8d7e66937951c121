/* A HIP runtime with no card behind it, compiled against a release's own header. It runs kernels
 * on the CPU, and is stricter than a card: the host cannot touch device memory, new memory is full
 * of NaNs, and queued work waits until something asks for it.
 *
 * STAND_IN_TARGETS lists the devices, such as "gfx906,gfx1103". A gfx9 has waves of 64 and any
 * other waves of 32; gfx1103 is an APU, which HIP admits from 6.2 on. STAND_IN_MIB is what
 * hipMalloc can give each. STAND_IN_FAULT is "CALL=ACT": at "load" or a function's name, do one of
 * abort, crash, hang, print and fail, or with "hipStreamQuery=stall" never finish. */
#ifndef BERTH_TESTS_HIP_MACHINE_H
#define BERTH_TESTS_HIP_MACHINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MOST_ARGUMENTS = 20, MOST_ARGUMENT_BYTES = 256 };

/* A work-item, as its kernel sees it. */
typedef struct {
    unsigned thread;
    unsigned threads;
    unsigned group[3];
    unsigned groups;
    unsigned wave_size;
    void (*barrier)(void);
} work_item;

/* What a compiled module exports for each kernel, as NAME_entry. */
typedef struct {
    void (*run)(void **arguments);
    const work_item **item;
    char *shared;
    char *shared_end;
    unsigned threads;
    int count;
    struct {
        size_t bytes;
        bool is_array;
    } arguments[MOST_ARGUMENTS];
} kernel_entry;

typedef struct {
    const kernel_entry *kernel;
    unsigned groups[3];
    unsigned threads;
    unsigned wave_size;
    int64_t arguments[MOST_ARGUMENTS][MOST_ARGUMENT_BYTES / 8];
} kernel_launch;

/* False if only some of a work-group reach a barrier. */
bool run_launch(kernel_launch *launch);

/* Acts out the fault for `call`, if there is one. True if the call should fail. */
bool has_fault(const char *call);

/* For a test that is linked with the stand-in. */
typedef struct {
    long calls;
    long failing_call; /* counted from 1 */
    bool is_lost;      /* every later call fails too */
    long live_objects;
    long launches;
    long graph_launches;
    long pageable_copies;
    size_t host_bytes; /* from hipHostMalloc, over all time */
    const int *loader; /* the errno of the thread that last loaded a module */
} hip_ledger;

extern hip_ledger ledger;

#endif

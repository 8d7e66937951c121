/* A kernel for each operation, with a work-group for each task. */

#define PARAMETER(type, name) GLOBAL type *name,
#define ARGUMENT(type, name) name,

#define CONIC_KERNEL(name, threads, doubles)                      \
    KERNEL(threads, 1)                                            \
    brt_##name(CONIC_ARRAYS(PARAMETER) conic_numbers with) {      \
        SHARED double shares[doubles];                            \
        const conic_arrays on = {CONIC_ARRAYS(ARGUMENT)};         \
        const conic_team team = {GROUP, THREAD, threads, shares}; \
        name(&on, &with, team);                                   \
    }

CONIC_OPERATIONS(CONIC_KERNEL)

/* A libOpenCL that passes calls to the real one, and fails the one that it is told to. */
#ifndef BERTH_TESTS_FAILING_OPENCL_H
#define BERTH_TESTS_FAILING_OPENCL_H

#include <stdbool.h>

typedef struct {
    int failing_call; /* from 1; with 0, none */
    bool is_lost;     /* every later call fails too */
    bool miscomputes; /* doubles come back from the device a little wrong */
    bool poses_as_gpu;
    int calls;
    int live_objects;
} opencl_faults;

extern opencl_faults faults;

#endif

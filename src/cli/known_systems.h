/* Solving a made-up system whose answer and inertia are known, to see that a device computes. */
#ifndef BERTH_CLI_KNOWN_SYSTEMS_H
#define BERTH_CLI_KNOWN_SYSTEMS_H

#include <berth/sparse.h>

#include <stdbool.h>

typedef struct {
    int side; /* of a cubic grid; the widest front has about side² columns */
    berth_precision precision;
    int right_hand_sides;
    int batch;
    berth_method method; /* else LDLᵀ */
    bool is_timed; /* the refactorisation and the solve are repeated, and the fastest counts */
} brt_known_case;

typedef struct {
    int64_t unknowns;
    bool lacks_doubles; /* the device does */
    double distance;    /* of the unrefined solution from the answer */
    double analyse_ms;
    double factor_ms; /* the first, which also loads the kernels */
    double refactor_ms;
    double solve_ms;
} brt_known_result;

/* A wrong answer or inertia is BERTH_DEVICE_FAILED. */
berth_status brt_run_known_case(const char *device, const brt_known_case *known,
                                brt_known_result *result, berth_error *error);

#endif

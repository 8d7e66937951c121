/* Discovery's memory rules, for a GPU whose runtime is open in this process. */
#ifndef BERTH_DISCOVERY_ROOM_H
#define BERTH_DISCOVERY_ROOM_H

#include <berth/devices.h>

#include <stdbool.h>

/* What that runtime says now, as a probe would. Any number may be unknown. */
typedef struct {
    berth_api api;
    int version;        /* HIP's */
    const char *target; /* HIP's, or NULL */
    const char *name;   /* OpenCL's, or NULL */
    int64_t vendor;     /* OpenCL's PCI id */
    int domain, bus, slot;
    int integrated;
    int64_t total_bytes;
    int64_t free_bytes;
} brt_runtime_view;

typedef struct {
    int64_t available_bytes; /* as `berth devices` has them; each may be unknown */
    int64_t capacity_bytes;
    int64_t dedicated_bytes; /* of a host pool, what is available without the host */
    bool is_integrated;
    bool is_host_pool;
    bool may_be_carve_out;     /* of an AMD APU: the kernel's files say so, or are not there */
    char unsafe_override[360]; /* that problem's reason and remedy, or "" */
} brt_gpu_room;

/* Joins the view to the system's files. It starts a probe only for a card whose free memory neither
 * gives. No part of the API: see observe/errand.h. */
BERTH_API berth_status berth_private_room(const brt_runtime_view *view, brt_gpu_room *room,
                                          berth_error *error);

/* The host's `available`, or unknown. Swap never counts under a cgroup's limit. */
BERTH_API int64_t berth_private_host_room(bool with_swap);

#endif

/* The processes that hold a device's memory. */
#ifndef BERTH_ASSESS_CLIENTS_H
#define BERTH_ASSESS_CLIENTS_H

#include "assess/report.h"

typedef struct {
    int64_t pid;
    const char *name;   /* "" if unknown, as in a capture */
    const char *role;   /* "caller", "mps" or "other"; "" if the process is out of sight */
    int64_t bytes;      /* in the device's own memory; may be unknown */
    int64_t host_bytes; /* in the host's, for the device; may be unknown */
    bool has_context;   /* NVML lists it as a compute process */
} brt_client;

enum { BRT_HOLDER_BYTES = 160 };

/* Whether anything looked for them. */
bool brt_knows_clients(const brt_report *report, const brt_device *device);

/* Steps a zeroed `cursor` through them. Those of a card's partitions go with the first. */
bool brt_next_client(const brt_report *report, const brt_device *device, brt_fact_prefix *cursor,
                     brt_client *client);

/* A sentence on the one that holds most, with a space before it; or "" if none is known. */
void brt_name_holder(const brt_report *report, const brt_device *device, char *text, size_t bytes);

#endif

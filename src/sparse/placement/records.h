/* What a survey learnt of each GPU, kept under XDG_CACHE_HOME. A lost record costs only time. */
#ifndef BERTH_SPARSE_PLACEMENT_RECORDS_H
#define BERTH_SPARSE_PLACEMENT_RECORDS_H

#include "sparse/placement/survey.h"

#include <berth/devices.h>

/* Changes with whatever may renumber the GPUs or change their drivers. */
uint64_t brt_machine_stamp(const berth_machine *machine);

bool brt_load_record(const char *id, uint64_t stamp, brt_gpu_record *record);
void brt_store_record(const char *id, uint64_t stamp, const brt_gpu_record *record);

#endif

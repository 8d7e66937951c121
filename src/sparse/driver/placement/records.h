/* What is remembered of each GPU between runs, under XDG_CACHE_HOME. */
#ifndef BERTH_SPARSE_PLACEMENT_RECORDS_H
#define BERTH_SPARSE_PLACEMENT_RECORDS_H

#include "sparse/driver/placement/survey.h"

/* False if there is none, it is damaged, or the drivers may have changed since it was made. */
bool brt_recall_gpu(const char *id, brt_gpu_record *record);

/* A cache that cannot be written costs only time. */
void brt_remember_gpu(const char *id, const brt_gpu_record *record);

/* The number that a record is kept under. */
uint32_t brt_record_key(const char *id);

#endif

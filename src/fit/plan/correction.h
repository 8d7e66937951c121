/* What llama.cpp's own figures teach about the header model's, for one device. */
#ifndef BERTH_FIT_PLAN_CORRECTION_H
#define BERTH_FIT_PLAN_CORRECTION_H

#include "fit/network/footprint.h"

enum { BRT_MOST_CHECKS = 8 };

/* Starts zeroed, and then corrects nothing. */
typedef struct {
    brt_bytes predicted[BRT_MOST_CHECKS];
    brt_bytes measured[BRT_MOST_CHECKS];
    int count;
} brt_correction;

/* At most BRT_MOST_CHECKS times. */
void brt_learn(brt_correction *correction, brt_bytes predicted, brt_bytes measured);

/* Each part lies on the line through the nearest predictions that were measured. */
brt_bytes brt_correct(const brt_correction *correction, brt_bytes predicted);

#endif

/* How fast a layout generates. Each token reads the weights that it uses and the cache so far, on
 * one device after another. */
#ifndef BERTH_FIT_SPEED_SPEED_H
#define BERTH_FIT_SPEED_SPEED_H

#include "fit/plan/layout.h"

/* What a token reads on each GPU and then on the host, with `past` tokens before it. */
void brt_count_reads(const brt_layout *layout, int64_t past, int64_t bytes[]);

/* For one sequence, without speculation. */
berth_fit_speed brt_estimate_speed(const brt_layout *layout, int64_t past);

/* One figure by which to compare layouts: tokens a second with the context half full. */
double brt_typical_speed(const brt_layout *layout);

/* The tokens that one sequence can hold. */
int64_t brt_sequence_context(const brt_layout *layout);

#endif

/* How a probe ended, from the facts of its answer. */
#ifndef BERTH_OBSERVE_OUTCOME_H
#define BERTH_OBSERVE_OUTCOME_H

#include "observe/facts.h"

/* "failed", "timeout" and so on, or "" for a probe that never ran. */
const char *brt_outcome(const brt_fact_prefix *prefix);
bool brt_ended_as(const brt_fact_prefix *prefix, const char *outcome);

/* Says how a probe ended, such as "aborted while making a context: ...". */
void brt_describe_outcome(const brt_fact_prefix *outcome, char *text, size_t bytes);

#endif

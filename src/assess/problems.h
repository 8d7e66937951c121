/* Keeping the problems of a device or of the machine, errors first. */
#ifndef BERTH_ASSESS_PROBLEMS_H
#define BERTH_ASSESS_PROBLEMS_H

#include "assess/report.h"
#include "observe/outcome.h"

/* Adds a problem to the device or, with NULL, to the machine, unless it has that very one. */
void brt_add_problem(brt_report *report, brt_device *device, berth_severity severity,
                     const char *code, const char *remedy, const char *reason_format, ...)
    BRT_PRINTF(6);

/* The remedy for a library that is there but does not load, from the loader's message. */
void brt_spell_load_remedy(const brt_fact_prefix *outcome, char *text, size_t bytes);

/* Adds the error for a probe that failed, crashed or timed out, with the likeliest remedy. */
void brt_add_probe_problem(brt_report *report, brt_device *device, int probe,
                           const brt_fact_prefix *outcome);

#endif

/* Facts to devices. Assessing is a pure function of the facts, so a capture replays exactly. */
#ifndef BERTH_ASSESS_ASSESS_H
#define BERTH_ASSESS_ASSESS_H

#include "assess/device.h"

/* The report keeps pointing at `facts`. Free it whatever happens. */
void brt_assess(const brt_facts *facts, brt_report *report);

/* Works the memory figures out again from facts that have changed. It allocates nothing. */
void brt_assess_memory(brt_report *report);

/* Each reads an option, and fails with BERTH_BAD_OPTION. NULL means no one source. */
berth_status brt_parse_memory_source(const char *name, int *source, berth_error *error);
berth_status brt_cuda_build_runs(const char *archs, int capability, bool *runs, berth_error *error);

#endif

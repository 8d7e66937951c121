/* Asking a probe about Windows' adapters. The first answer says which there are, and the second how
 * full they are. Each has an adapter's facts under its LUID. */
#ifndef BERTH_OBSERVE_WDDM_H
#define BERTH_OBSERVE_WDDM_H

#include "observe/facts.h"

#include <stdio.h>
#include <unistd.h>

#define BRT_ADAPTERS "adapters/"
#define BRT_USAGE "usage/"

/* Whether the facts are of Windows, whichever system reads them. */
static inline bool brt_is_windows(const brt_facts *facts) {
    const brt_fact_prefix host = brt_prefix_at(facts, "host/");
    return brt_fact_is(&host, "system", "windows");
}

/* The budgets that it gives are this process's. */
static inline void brt_spell_usage_command(char command[48]) {
    snprintf(command, 48, "usage read %u", (unsigned)getpid());
}

#endif

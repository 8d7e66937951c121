/* How long probes may take. */
#ifndef BERTH_OBSERVE_TIMEOUT_H
#define BERTH_OBSERVE_TIMEOUT_H

#include <berth/berth.h>

/* Replaces 0 by BERTH_TIMEOUT or the default. */
berth_status brt_settle_timeout(double *seconds, berth_error *error);

#endif

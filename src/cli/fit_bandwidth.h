#ifndef BERTH_CLI_FIT_BANDWIDTH_H
#define BERTH_CLI_FIT_BANDWIDTH_H

#include <stdint.h>

/* The bytes a second at which all cores read `bytes` of memory; 0 if there is too little. */
int64_t fit_measure_bandwidth(int64_t bytes);

#endif

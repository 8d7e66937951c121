#ifndef BERTH_FIT_FIT_H
#define BERTH_FIT_FIT_H

#include "fit/model/source.h"

#include <berth/fit.h>

/* What the command does and the library, as a guest, does not. Either may be NULL. */
typedef struct {
    brt_opener *open_url;
    int64_t (*measure_host)(int64_t bytes); /* its bandwidth, or 0 */
} brt_fit_services;

berth_status brt_fit(const char *model, const berth_fit_options *options, brt_fit_services services,
                     berth_fit_plan **plan, berth_error *error);

#endif

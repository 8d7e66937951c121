/* What the sources of Windows' own graphics interfaces share. An adapter's facts go under its LUID.
 */
#ifndef BERTH_PROBE_WINDOWS_WDDM_H
#define BERTH_PROBE_WINDOWS_WDDM_H

#include "probe/probe.h"
#include "vendor/d3dkmt.h"

extern const brt_source brt_adapters_source, brt_usage_source;

typedef struct {
    KMT_FUNCTIONS(BRT_FUNCTION_FIELD)
    kmt_adapter adapters[64];
    int count;
} brt_kmt;

/* Opens every adapter. Where D3DKMT fails there are none. */
void brt_open_kmt(brt_kmt *kmt);
void brt_close_kmt(const brt_kmt *kmt);

/* False unless the system has that DLL, with all of `names`. */
bool brt_bind_system_library(const char *file, const char *const *names, void *functions);

#endif

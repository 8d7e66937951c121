#include "probe/probe.h"

extern const brt_source brt_amdgpu_source, brt_kfd_source, brt_i915_source, brt_xe_source,
    brt_drivers_source;

const brt_source *const brt_system_sources[] = {&brt_amdgpu_source,  &brt_kfd_source,
                                                &brt_i915_source,    &brt_xe_source,
                                                &brt_drivers_source, NULL};

/* What the table, the JSON and the metrics share. */
#include "cli/device_views.h"

const char *const figure_names[] = {"capacity", "driver_free", "available", "managed", "reachable"};
const char *const attribute_names[] = {"pageableMemoryAccess",
                                       "hostNativeAtomicSupported",
                                       "pageableMemoryAccessUsesHostPageTables",
                                       "directManagedMemAccessFromHost",
                                       "concurrentManagedAccess",
                                       "managedMemory"};
const char *const severity_names[] = {"advice", "error"};

berth_figure figure_of(const berth_device *device, int which) {
    const berth_memory *memory = &device->memory;
    return (berth_figure[]){memory->capacity, memory->driver_free, memory->available,
                            memory->managed, memory->reachable}[which];
}

int attribute_of(const berth_device *device, int which) {
    const berth_unified *unified = &device->unified;
    return (int[]){unified->pageableMemoryAccess,
                   unified->hostNativeAtomicSupported,
                   unified->pageableMemoryAccessUsesHostPageTables,
                   unified->directManagedMemAccessFromHost,
                   unified->concurrentManagedAccess,
                   unified->managedMemory}[which];
}

bool has_view(const berth_device *device, int api) {
    berth_view view = device->apis[api];
    return view.index >= 0 || view.status == BERTH_USABLE || view.status == BERTH_UNUSABLE;
}

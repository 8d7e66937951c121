#include "faults/one_gpu.h"

berth_device card;
int quick_looks;
int probes;

berth_status __wrap_berth_discover(const berth_discovery_options *options, berth_machine **machine,
                                   berth_error *error) {
    (void)error;
    *(options->quick ? &quick_looks : &probes) += 1;
    *machine = NULL;
    return BERTH_OK;
}

int __wrap_berth_device_count(const berth_machine *machine) {
    (void)machine;
    return 1;
}

berth_status __wrap_berth_read_device(const berth_machine *machine, int index, berth_device *device,
                                      berth_error *error) {
    (void)machine, (void)index, (void)error;
    *device = card;
    return BERTH_OK;
}

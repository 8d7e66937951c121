#include "fit/speed/speed.h"

#include "base/numbers.h"

#include <math.h>
#include <string.h>

/* These were set from llama-server's runs on an H100. The first two are the share of its bandwidth
 * that a device reaches on quantised weights. Past the third, unpacking them is what takes time. */
static const double gpu_efficiency = 0.85;
static const double host_efficiency = 0.6;
static const double most_bytes_a_second = 1.4e12;

/* A layer is some twenty kernels, which take this long even with nothing to read. */
static const double layer_seconds = 55e-6;
static const double routing_seconds = 25e-6;
static const double crossing_seconds = 40e-6; /* from one device to another */
static const double logit_seconds = 6e-9;     /* for the host to sample from */

/* How far either end of the range lies from the estimate. */
static const double spread = 1.4;

int64_t brt_sequence_context(const brt_layout *layout) {
    const brt_workload *workload = &layout->workload;
    return brt_divide_up(workload->context, workload->unified_cache ? 1 : workload->sequences);
}

static void count_weights(const brt_layout *layout, int64_t bytes[]) {
    const brt_model *model = &layout->job->model;
    for (int i = 0; i < model->file.tensor_count; i++) {
        const brt_tensor *tensor = &model->file.tensors[i];
        brt_tensor_home home = model->homes[i];
        if (home.slot == BRT_INPUT_TABLE ||
            (home.slot >= model->layer_count && home.slot < model->blocks)) {
            continue;
        }
        int64_t experts = home.expert_matrix >= 0 ? brt_max(tensor->shape[2], 1) : 1;
        bytes[brt_tensor_device(model, &layout->placement, i)] +=
            tensor->bytes / experts * brt_min(brt_max(model->experts_used, 1), experts);
    }
}

static int64_t cache_read(const brt_model *model, const brt_workload *workload,
                          const brt_layer *layer) {
    brt_cache_size size = brt_size_cache(model, workload, layer);
    int64_t seen = layer->windowed ? brt_min(size.cells, model->window) : size.cells;
    return (size.key_bytes + size.value_bytes) / size.cells * seen + size.compressed_bytes +
           size.index_bytes;
}

void brt_count_reads(const brt_layout *layout, int64_t past, int64_t bytes[]) {
    const brt_model *model = &layout->job->model;
    brt_workload one = layout->workload;
    one.context = past;
    one.sequences = 1;
    memset(bytes, 0, (layout->budgets.gpu_count + 1) * sizeof *bytes);
    count_weights(layout, bytes);
    for (int i = 0; i < model->layer_count; i++) {
        const brt_layer *layer = &model->layers[i];
        bytes[brt_cache_device(&one, &layout->placement, layer->cache_owner)] +=
            (layer->kv_heads && past ? cache_read(model, &one, layer) : 0) +
            2 * brt_state_bytes(model, layer);
    }
}

static double fixed_seconds(const brt_layout *layout) {
    const brt_model *model = &layout->job->model;
    const brt_placement *placement = &layout->placement;
    const brt_tensor *head = model->outer->weights[ROLE_OUTPUT];
    double seconds = head ? (double)head->shape[1] * logit_seconds : 0;
    for (int i = 0; i < model->layer_count; i++) {
        const brt_tensor *experts = model->layers[i].weights[ROLE_EXPERTS_DOWN];
        int device = (int)placement->slot_devices[i];
        int crossings =
            (device != placement->slot_devices[i + 1]) +
            2 * (device != brt_cache_device(&layout->workload, placement, i)) +
            2 * (experts && device != brt_tensor_device(model, placement,
                                                        (int)(experts - model->file.tensors)));
        seconds += layer_seconds + (experts ? routing_seconds : 0) + crossings * crossing_seconds;
    }
    return seconds;
}

static double read_seconds(int64_t bytes, double efficiency, int64_t bandwidth) {
    return (double)bytes / fmin(efficiency * (double)bandwidth, most_bytes_a_second);
}

berth_fit_speed brt_estimate_speed(const brt_layout *layout, int64_t past) {
    int64_t bytes[BRT_MOST_GPUS + 1];
    brt_count_reads(layout, past, bytes);
    double longest = fixed_seconds(layout);
    double shortest = longest;
    for (int device = 0; device <= layout->budgets.gpu_count; device++) {
        brt_bandwidth bandwidth = brt_allowance_of(&layout->budgets, device)->bandwidth;
        double efficiency = device < layout->budgets.gpu_count ? gpu_efficiency : host_efficiency;
        longest += read_seconds(bytes[device], efficiency, bandwidth.low);
        shortest += read_seconds(bytes[device], efficiency, bandwidth.high);
    }
    return (berth_fit_speed){1 / (longest * spread), spread / shortest};
}

double brt_typical_speed(const brt_layout *layout) {
    berth_fit_speed range = brt_estimate_speed(layout, brt_sequence_context(layout) / 2);
    return sqrt(range.low * range.high);
}

#include "fit/plan/correction.h"

#include "base/numbers.h"

#include <math.h>
#include <stdlib.h>

/* Figures come in whole MiB, so two that are closer than this give no slope. */
enum { LEAST_SPAN_MIB = 8, STEEPEST = 64 };

typedef enum { PART_MODEL, PART_CONTEXT, PART_COMPUTE } part;

typedef struct {
    int64_t predicted;
    int64_t measured;
} sample;

void brt_learn(brt_correction *correction, brt_bytes predicted, brt_bytes measured) {
    correction->predicted[correction->count] = predicted;
    correction->measured[correction->count++] = measured;
}

static int64_t part_of(brt_bytes bytes, part which) {
    return which == PART_MODEL     ? bytes.model
           : which == PART_CONTEXT ? bytes.context
                                   : bytes.compute;
}

static sample sample_of(const brt_correction *correction, int index, part which) {
    return (sample){part_of(correction->predicted[index], which),
                    part_of(correction->measured[index], which)};
}

/* Of two that were predicted alike, the larger counts, so that the search cannot go back to it. */
static bool is_nearer(sample a, sample b, int64_t bytes) {
    int64_t lead = llabs(b.predicted - bytes) - llabs(a.predicted - bytes);
    return lead > 0 || (lead == 0 && a.measured > b.measured);
}

static bool lies_between(int64_t bytes, sample a, sample b) {
    return (a.predicted < bytes) != (b.predicted < bytes);
}

/* With one sample, a cache is taken to be wrong by a factor, and the others by an amount. */
static double slope_from(const brt_correction *correction, part which, sample nearest,
                         int64_t bytes) {
    bool found = false;
    sample other = {0};
    for (int i = 0; i < correction->count; i++) {
        sample each = sample_of(correction, i, which);
        int brackets = lies_between(bytes, nearest, each) - lies_between(bytes, nearest, other);
        if (llabs(each.predicted - nearest.predicted) >= LEAST_SPAN_MIB * BRT_MIB &&
            (!found || brackets > 0 || (brackets == 0 && is_nearer(each, other, bytes)))) {
            other = each;
            found = true;
        }
    }
    if (!found && (which != PART_CONTEXT || nearest.predicted < BRT_MIB)) {
        return 1;
    }
    double slope =
        (double)(nearest.measured - other.measured) / (double)(nearest.predicted - other.predicted);
    return fmin(fmax(slope, 0), STEEPEST);
}

static int64_t correct_part(const brt_correction *correction, part which, int64_t bytes) {
    sample nearest = sample_of(correction, 0, which);
    for (int i = 1; i < correction->count; i++) {
        sample each = sample_of(correction, i, which);
        nearest = is_nearer(each, nearest, bytes) ? each : nearest;
    }
    if (bytes == 0 && nearest.predicted != 0) {
        return 0;
    }
    double change =
        slope_from(correction, which, nearest, bytes) * (double)(bytes - nearest.predicted);
    return brt_max(nearest.measured + (int64_t)fmin(change, 0x1p56), 0);
}

brt_bytes brt_correct(const brt_correction *correction, brt_bytes predicted) {
    if (correction->count == 0) {
        return predicted;
    }
    return (brt_bytes){.model = correct_part(correction, PART_MODEL, predicted.model),
                       .context = correct_part(correction, PART_CONTEXT, predicted.context),
                       .compute = correct_part(correction, PART_COMPUTE, predicted.compute)};
}

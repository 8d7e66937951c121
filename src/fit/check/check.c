#include "fit/check/check.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>

/* A plan that passes, with figures this near to those it was made with, is not worth another. */
enum { NEAR_ENOUGH_MIB = 24 };

/* After this many misses, each plan keeps further from the edge. */
enum { PATIENT_CHECKS = 4 };

/* The server rounds each table's figure down. A prediction within that range is the exact one. */
static int64_t unrounded(int64_t figure, int64_t predicted, int tables) {
    int64_t end = figure + tables * BRT_MIB;
    return predicted >= figure && predicted < end ? predicted : end;
}

/* Whether most of the predictors' weights are missing from the server's figures. */
static bool skips_predictors(const brt_layout *layout, const brt_server_report *report) {
    const brt_model *model = &layout->job->model;
    int64_t missing = 0;
    for (int device = 0; device <= layout->budgets.gpu_count; device++) {
        missing += layout->target[device].model - report->tables[0][device].model;
    }
    int64_t predictors = 0;
    for (int i = 0; i < model->file.tensor_count; i++) {
        int slot = model->homes[i].slot;
        predictors +=
            slot >= model->layer_count && slot < model->blocks ? model->file.tensors[i].bytes : 0;
    }
    return layout->settings.predicts && !layout->job->draft.blocks && predictors > 0 &&
           missing > predictors / 2;
}

/* For a server whose figures leave the drafter out. One that cannot run the model's predictors
 * opens the whole model again. Otherwise it may reserve as much for the drafter's logits as for the
 * target's, and that may come on top of its other buffers. */
static brt_bytes unlisted_drafter(const brt_layout *layout, const brt_server_report *report,
                                  int device) {
    const brt_job *job = layout->job;
    brt_bytes target = report->tables[0][device];
    if (skips_predictors(layout, report)) {
        return (brt_bytes){.context = target.context, .compute = target.compute};
    }
    brt_bytes own = layout->drafter[device];
    int head = job->draft.blocks ? layout->draft_device
                                 : layout->placement.slot_devices[job->model.blocks];
    if (device == head && own.compute && !(job->draft.traits & BRT_BORROWS_CACHE)) {
        bool adds = job->draft.traits & BRT_BORROWS_TABLES ||
                    brt_is_pipelined(&job->model, &layout->workload, &layout->placement);
        own.compute = adds ? own.compute + target.compute : brt_max(own.compute, target.compute);
    }
    return own;
}

static brt_bytes measured_on(const brt_layout *layout, const brt_server_report *report,
                             int device) {
    brt_bytes target = report->tables[0][device];
    brt_bytes drafter = report->tables[1][device];
    if (report->table_count < 2) {
        drafter = unlisted_drafter(layout, report, device);
    } else if (!layout->job->draft.blocks) {
        drafter.model = 0; /* it repeats the target's */
    }
    brt_bytes sum = brt_sum(target, drafter);
    brt_bytes predicted = brt_sum(layout->target[device], layout->drafter[device]);
    return (brt_bytes){.model = unrounded(sum.model, predicted.model, report->table_count),
                       .context = unrounded(sum.context, predicted.context, report->table_count),
                       .compute = unrounded(sum.compute, predicted.compute, report->table_count)};
}

/* Gives the layout the server's figures, and returns the most that they moved a device's. */
static int64_t take_figures(brt_layout *layout, const brt_server_report *report) {
    brt_bytes *projector = &layout->job->projector;
    if (projector->model && report->projector) {
        projector->compute = brt_max(report->projector - projector->model, 0);
    }
    brt_bytes before[BRT_MOST_GPUS + 1];
    brt_bytes measured[BRT_MOST_GPUS + 1];
    memcpy(before, layout->usage, sizeof before);
    for (int device = 0; device <= layout->budgets.gpu_count; device++) {
        measured[device] = measured_on(layout, report, device);
        brt_learn(brt_allowance_of(&layout->budgets, device)->correction,
                  brt_sum(layout->target[device], layout->drafter[device]), measured[device]);
    }
    brt_layout_total(layout, measured);
    int64_t moved = 0;
    for (int device = 0; device <= layout->budgets.gpu_count; device++) {
        moved = brt_max(moved, llabs(brt_total(layout->usage[device]) - brt_total(before[device])));
    }
    return moved;
}

static bool are_same_words(const char *const *a, const char *const *b) {
    for (; *a && *b && !strcmp(*a, *b); a++) {
        b++;
    }
    return !*a && !*b;
}

static int64_t weights_on_gpus(const brt_layout *layout) {
    int64_t bytes = 0;
    for (int gpu = 0; gpu < layout->budgets.gpu_count; gpu++) {
        bytes += layout->target[gpu].model;
    }
    return bytes;
}

/* The search gives up context before weights. */
static bool is_better(const brt_layout *a, const brt_layout *b) {
    if (brt_shortfall(a) || brt_shortfall(b)) {
        return brt_shortfall(a) < brt_shortfall(b);
    }
    int64_t lead = weights_on_gpus(a) - weights_on_gpus(b);
    return llabs(lead) > BRT_MIB ? lead > 0 : a->workload.context >= b->workload.context;
}

typedef struct {
    brt_outcome tried[BRT_MOST_CHECKS];
    int count; /* of those that have the server's figures */
    int best;
    bool is_over;
} history;

static berth_status propose(const brt_request *request, history *h, berth_error *error) {
    brt_request wary = *request;
    wary.budgets.names_are_sure = true;
    int64_t shortfall = h->count >= PATIENT_CHECKS ? brt_shortfall(&h->tried[h->best].layout) : 0;
    wary.budgets.margin +=
        shortfall ? brt_min(shortfall + 16 * BRT_MIB, BRT_GIB) << (h->count - PATIENT_CHECKS) : 0;
    brt_outcome *next = &h->tried[h->count];
    berth_status status = brt_make_plan(&wary, next, error);
    next->layout.budgets.margin = request->budgets.margin;
    for (int i = 0; i < h->count && !status; i++) {
        h->is_over |= are_same_words(h->tried[i].arguments, next->arguments);
    }
    return status;
}

static void record(history *h, const brt_server_report *report) {
    brt_layout *layout = &h->tried[h->count].layout;
    bool was_expected = take_figures(layout, report) <= NEAR_ENOUGH_MIB * BRT_MIB;
    h->best = is_better(layout, &h->tried[h->best].layout) ? h->count : h->best;
    h->is_over = ++h->count == BRT_MOST_CHECKS || (was_expected && !brt_shortfall(layout));
}

static void attach(brt_budgets *budgets, brt_correction corrections[]) {
    for (int gpu = 0; gpu < budgets->gpu_count; gpu++) {
        budgets->gpus[gpu].correction = &corrections[gpu];
    }
    budgets->host.correction = &corrections[BRT_MOST_GPUS];
}

berth_status brt_check_plans(brt_server *server, brt_request *request, brt_correction corrections[],
                             brt_outcome *outcome, berth_error *refusal, berth_error *error) {
    history *h = BRT_NEW_ZEROED(history, 1);
    if (!h) {
        return brt_no_memory(error, "the check");
    }
    attach(&request->budgets, corrections);
    berth_status status = BERTH_OK;
    berth_status refused = BERTH_OK;
    while (!h->is_over && !refused && !(status = propose(request, h, error)) && !h->is_over) {
        brt_server_report report;
        refused = brt_server_project(server, &h->tried[h->count].layout, &report, refusal);
        if (!refused) {
            record(h, &report);
        }
    }
    if (refused == BERTH_OUT_OF_MEMORY) {
        status = brt_no_memory(error, "the check");
    }
    /* A plan that passed stands, even if the server failed on a later one. */
    if (!status && h->count > 0 && (!refused || !brt_shortfall(&h->tried[h->best].layout))) {
        *outcome = h->tried[h->best];
        h->tried[h->best] = (brt_outcome){0};
    }
    for (int i = 0; i < BRT_MOST_CHECKS; i++) {
        brt_outcome_free(&h->tried[i]);
    }
    brt_free(h);
    return status;
}

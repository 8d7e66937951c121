#include "fit/plan/search.h"

#include "base/numbers.h"
#include "fit/plan/saved.h"
#include "fit/speed/speed.h"

#include <string.h>

enum { EVERY_GPU = -1, EVERY_DEVICE = -2, MOST_ATTEMPTS = 6, LOOK_AHEAD = 6 };
enum { UBATCH_STEP = 64, MOST_UBATCH = 2048, NOTABLE_MIB = 128 };

typedef struct {
    brt_layout *layout;
    int gpus;
    int blocks;
    int wanted_slots; /* on the GPUs, if nothing gives way */
    bool splits;      /* whether the split is open */
    bool moves_experts;
    int last_expert_block;
    bool keeps_last_experts; /* they come before the other layers */

    int slots[BRT_MOST_GPUS];
    int64_t reserve[BRT_MOST_GPUS]; /* held back after an attempt that came out overfull */
    int gpu;                        /* the one being filled */
    int unplaced;                   /* the slots for it and for those before it */
    int bound;
} search;

/* Arranges the layout for this amount, and says whether that fits. */
typedef bool trial(search *s, int amount);

/* The largest amount that passes, or else `least`. The layout may be left at another. */
static int largest(search *s, trial *passes, int least, int most) {
    if (least >= most || passes(s, most)) {
        return most;
    }
    while (most - least > 1) {
        int middle = least + (most - least) / 2;
        *(passes(s, middle) ? &least : &most) = middle;
    }
    return least;
}

/* A gap in the compute buffer can make one amount fail where the next few pass. */
static int largest_past_gaps(search *s, trial *passes, int most) {
    int amount = largest(s, passes, 0, most);
    for (int next = amount + 2; next <= brt_min(amount + LOOK_AHEAD, most); next++) {
        amount = passes(s, next) ? next : amount;
    }
    return amount;
}

static bool has_room(const search *s, int which) {
    int last = which == EVERY_DEVICE ? s->gpus : which == EVERY_GPU ? s->gpus - 1 : which;
    for (int device = which < 0 ? 0 : which; device <= last; device++) {
        int64_t reserve = device < s->gpus ? s->reserve[device] : brt_checkpoint_reserve(s->layout);
        if (brt_spare(&s->layout->budgets, s->layout->usage, device) < reserve) {
            return false;
        }
    }
    return true;
}

static bool fits(search *s, int which) {
    brt_layout_count_storage(s->layout);
    if (!has_room(s, which)) {
        return false;
    }
    brt_layout_count_compute(s->layout);
    return has_room(s, which);
}

/* Gives the GPU being filled this many slots. The rest wait on the first GPU, or if that is the
 * one being filled, go to the host. */
static void give_slots(search *s, int count) {
    memset(s->slots, 0, s->gpu * sizeof *s->slots);
    s->slots[0] = s->unplaced - count;
    s->slots[s->gpu] = count;
    s->layout->offloaded = 0;
    for (int gpu = 0; gpu < s->gpus; gpu++) {
        s->layout->shares[gpu] = (float)s->slots[gpu];
        s->layout->offloaded += s->slots[gpu];
    }
}

static bool holds_slots(search *s, int count) {
    give_slots(s, count);
    return fits(s, s->gpu);
}

/* Fills the GPUs from `last` down with up to `slots`, and returns how many were left out. */
static int fill(search *s, int last, int slots) {
    s->unplaced = slots;
    for (s->gpu = last; s->gpu >= 0; s->gpu--) {
        give_slots(s, largest(s, holds_slots, 0, s->unplaced));
        s->unplaced -= s->slots[s->gpu];
    }
    return s->unplaced;
}

static void put_back(search *s, int slots) {
    s->gpu = 0;
    s->unplaced = s->slots[0] + slots;
    give_slots(s, s->unplaced);
}

/* Shares in proportion to the budgets spread the work best, so they are tried first. */
static bool fits_whole(search *s) {
    brt_layout *layout = s->layout;
    layout->offloaded = s->wanted_slots;
    for (int gpu = 0; gpu < s->gpus && s->splits; gpu++) {
        layout->shares[gpu] =
            (float)brt_max(layout->budgets.gpus[gpu].bytes - layout->budgets.margin, 1);
    }
    if (fits(s, EVERY_DEVICE)) {
        return true;
    }
    if (s->splits && s->gpus > 1) {
        int64_t spare = 0;
        for (int gpu = 0; gpu < s->gpus; gpu++) {
            /* Compute buffers depend on the split, but no split shrinks what is stored. */
            spare += brt_spare(&layout->budgets, layout->usage, gpu) + layout->usage[gpu].compute;
        }
        if (spare > 0) {
            put_back(s, fill(s, s->gpus - 1, s->wanted_slots));
            if (fits(s, EVERY_DEVICE)) {
                return true;
            }
        }
    }
    s->bound = brt_tightest_device(layout);
    return false;
}

static bool holds_context(search *s, int steps) {
    brt_layout_set_context(s->layout, (int64_t)steps * BRT_CELL_STEP);
    return fits_whole(s);
}

/* Keeps this many expert matrices on the GPU being filled, from its last layer back. */
static bool holds_matrices(search *s, int count) {
    brt_placement *placement = &s->layout->placement;
    brt_place_slots(placement, s->blocks, s->layout->offloaded, s->layout->shares);
    for (int i = s->blocks - 1; i >= 0; i--) {
        if (placement->slot_devices[i] == s->gpu) {
            placement->experts_kept[i] = (int8_t)brt_min(count, BRT_EXPERT_MATRICES);
            count -= placement->experts_kept[i];
        }
    }
    return fits(s, s->gpu);
}

static void evict_experts(search *s) {
    memset(s->layout->placement.experts_kept, 0, s->blocks);
    if (s->keeps_last_experts) {
        s->layout->placement.experts_kept[s->last_expert_block] = BRT_EXPERT_MATRICES;
    }
}

static bool holds_whole_layers(search *s, int count) {
    give_slots(s, count);
    bool held = holds_matrices(s, BRT_EXPERT_MATRICES * s->blocks);
    evict_experts(s);
    return held;
}

/* Without experts, the last GPU took every layer that it could. Each now keeps only those that it
 * can give experts, and any that the GPUs before it cannot take. So the layers that lack experts
 * come first, where -ncmoe can name them, and every GPU has experts to fill up with. */
static void make_room_for_experts(search *s) {
    int slots = s->wanted_slots;
    for (int gpu = s->gpus - 1; gpu > 0; gpu--) {
        int most = s->slots[gpu];
        s->gpu = gpu;
        s->unplaced = slots;
        int count = largest(s, holds_whole_layers, 0, most);
        for (int more = 1; more > 0;) {
            s->slots[gpu] = count = (int)brt_min(count + more, most);
            more = fill(s, gpu - 1, slots - count);
            more = count < most ? more : 0;
        }
        slots -= count;
    }
}

static bool holds_offload(search *s, int slots) {
    s->layout->offloaded = slots;
    return fits(s, EVERY_GPU);
}

static void spill(search *s) {
    brt_layout *layout = s->layout;
    bool keeps_layers = layout->settings.layers != BRT_UNSET;
    if (s->moves_experts) {
        evict_experts(s);
    }
    if (s->splits) {
        /* A pipeline would charge every GPU for a full offload that is known not to fit. */
        layout->offloaded = s->wanted_slots;
        brt_place_slots(&layout->placement, s->blocks, layout->offloaded, layout->shares);
        int avoided = !keeps_layers &&
                      brt_is_pipelined(&layout->job->model, &layout->workload, &layout->placement);
        int left_out = fill(s, s->gpus - 1, s->wanted_slots - avoided);
        if (!left_out && s->moves_experts) {
            make_room_for_experts(s);
        } else if (keeps_layers) {
            put_back(s, left_out);
        }
    } else if (!keeps_layers) {
        layout->offloaded = largest(s, holds_offload, 0, s->wanted_slots);
    }
    for (s->gpu = s->gpus - 1; s->gpu >= 0 && s->moves_experts; s->gpu--) {
        holds_matrices(s, largest_past_gaps(s, holds_matrices, BRT_EXPERT_MATRICES * s->blocks));
    }
    brt_layout_count(s->layout);
}

/* Filling one GPU can change another's compute buffer a little. One that ends overfull holds that
 * much more back in the next attempt. */
static void spill_until_settled(search *s, bool keeps_last_experts) {
    s->keeps_last_experts = keeps_last_experts;
    memset(s->reserve, 0, sizeof s->reserve);
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        spill(s);
        bool settled = true;
        for (int gpu = 0; gpu < s->gpus; gpu++) {
            int64_t spare = brt_spare(&s->layout->budgets, s->layout->usage, gpu);
            s->reserve[gpu] += brt_max(-spare, 0);
            settled &= spare >= 0;
        }
        if (settled) {
            return;
        }
    }
}

/* 0 if the layout does not fit. */
static double speed(const search *s) {
    return has_room(s, EVERY_GPU) ? brt_typical_speed(s->layout) : 0;
}

/* Caches can crowd out the experts. Layers then give way until one is whole, as in llama.cpp's own
 * fitter, if that is faster. */
static void trade_layers_for_experts(search *s) {
    const brt_placement *placement = &s->layout->placement;
    int kept = 0;
    for (int i = 0; i < s->blocks; i++) {
        kept += placement->slot_devices[i] < s->gpus ? placement->experts_kept[i] : 0;
    }
    if (kept < BRT_EXPERT_MATRICES) {
        double before = speed(s);
        spill_until_settled(s, true);
        if (speed(s) <= before) {
            spill_until_settled(s, false);
        }
    }
}

static bool holds_longer_context(search *s, int steps) {
    brt_layout_set_context(s->layout, (int64_t)steps * BRT_CELL_STEP);
    return fits(s, EVERY_DEVICE);
}

/* Brings this many matrices of the host's dense layers to the first GPU, from the last layer back.
 */
static bool holds_lifted(search *s, int count) {
    brt_placement *placement = &s->layout->placement;
    for (int i = s->layout->job->model.layer_count - 1; i >= 0; i--) {
        bool is_open = placement->slot_devices[i] == s->gpus &&
                       s->layout->job->model.layers[i].weights[ROLE_FFN_UP];
        placement->lifted[i] = (int8_t)(is_open ? brt_min(count, BRT_EXPERT_MATRICES) : 0);
        count -= placement->lifted[i];
    }
    return fits(s, EVERY_DEVICE);
}

static bool holds_ubatch(search *s, int steps) {
    s->layout->workload.ubatch = (int64_t)steps * UBATCH_STEP;
    brt_layout_set_context(s->layout, s->layout->workload.context);
    return fits(s, EVERY_DEVICE);
}

/* Weights move in large pieces, so room is left over. The context takes it back if it gave way.
 * Otherwise single matrices do, whose rules must name a GPU as the build does. Then a larger ubatch
 * does, which speeds up prompts, since the host's weights are brought over once for each. */
static void use_leftovers(search *s, int64_t full_context) {
    brt_layout *layout = s->layout;
    const brt_settings *settings = &layout->settings;
    memset(s->reserve, 0, sizeof s->reserve);
    if (layout->workload.context < full_context) {
        int steps = (int)(layout->workload.context / BRT_CELL_STEP);
        int most = (int)(full_context / BRT_CELL_STEP);
        holds_longer_context(s, largest(s, holds_longer_context, steps, (int)brt_max(steps, most)));
    } else if (layout->budgets.names_are_sure && settings->layers == BRT_UNSET &&
               !settings->rule_list_count && !settings->host_feed_forwards &&
               layout->placement.slot_devices[s->blocks] != s->gpus) {
        holds_lifted(s, largest(s, holds_lifted, 0, BRT_EXPERT_MATRICES * s->blocks));
    }
    brt_layout_count(layout);
    int steps = (int)(layout->workload.ubatch / UBATCH_STEP);
    int most = (int)(brt_min(layout->workload.batch, MOST_UBATCH) / UBATCH_STEP);
    if (!settings->given[FLAG_UBATCH] && steps < most && !layout->workload.keeps_weights_in_place &&
        !layout->workload.embeds &&
        brt_spare(&layout->budgets, layout->usage, brt_tightest_device(layout)) >=
            NOTABLE_MIB * BRT_MIB) {
        holds_ubatch(s, largest(s, holds_ubatch, steps, most));
        brt_layout_count(layout);
    }
}

static int last_expert_block(const brt_model *model) {
    int block = model->layer_count - 1;
    while (block > 0 && !model->layers[block].weights[ROLE_EXPERTS_UP]) {
        block--;
    }
    return block;
}

int brt_search(brt_layout *layout) {
    const brt_settings *settings = &layout->settings;
    const brt_model *model = &layout->job->model;
    search s = {
        .layout = layout,
        .gpus = layout->budgets.gpu_count,
        .blocks = model->blocks,
        .wanted_slots = layout->offloaded,
        .splits = settings->share_count == 0 || layout->budgets.gpu_count == 1,
        .moves_experts = model->has_experts && settings->host_experts == BRT_UNSET,
        .last_expert_block = last_expert_block(model),
        .bound = BRT_NO_DEVICE,
    };
    if (fits_whole(&s)) {
        return BRT_NO_DEVICE;
    }
    int64_t full = layout->workload.context;
    int least = (int)brt_divide_up(brt_min(settings->fit_context, full), BRT_CELL_STEP);
    int most = (int)((full - 1) / BRT_CELL_STEP);
    if (!settings->given[FLAG_CONTEXT] && least <= most && holds_context(&s, least)) {
        holds_context(&s, largest(&s, holds_context, least, most));
        return s.bound;
    }
    if (s.gpus > 0) {
        spill_until_settled(&s, false);
        if (s.moves_experts && settings->layers == BRT_UNSET) {
            trade_layers_for_experts(&s);
        }
        if (!brt_shortfall(layout)) {
            use_leftovers(&s, full);
        }
    } else {
        brt_layout_count(layout);
    }
    return brt_shortfall(layout) || s.bound == s.gpus ? brt_tightest_device(layout) : s.bound;
}

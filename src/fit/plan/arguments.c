#include "fit/plan/arguments.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/numbers.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.,=:+-"

enum { MOST_WORDS = 2 * FLAG_COUNT + 1 };

/* The line has a space before each word. With no room, it is only measured. */
typedef struct {
    const brt_layout *layout;
    char *line;
    size_t room;
    size_t length;
    int style;
    bool in_rules;
    bool muted; /* until the next flag */
} writer;

BRT_PRINTF(2) static void put(writer *w, const char *format, ...) {
    if (w->muted) {
        return;
    }
    va_list values;
    va_start(values, format);
    w->length += vsnprintf(w->room ? w->line + w->length : NULL, w->room ? w->room - w->length : 0,
                           format, values);
    va_end(values);
}

static bool is_said(const writer *w, brt_flag flag) {
    return (w->style & WRITE_ADDITIONS) && w->layout->settings.is_settled[flag];
}

static void put_flag(writer *w, brt_flag flag) {
    w->muted = flag != FLAG_RULES && is_said(w, flag);
    put(w, " %s%s", brt_flag_name(flag), brt_flag_wants(flag) ? " " : "");
}

static void put_number(writer *w, brt_flag flag, int64_t number) {
    put_flag(w, flag);
    put(w, "%" PRId64, number);
}

static void put_plainly(writer *w, const char *text, char substitute) {
    for (; *text; text++) {
        put(w, "%c", strchr(PLAIN, *text) ? *text : substitute);
    }
}

static void put_split(writer *w) {
    const brt_layout *layout = w->layout;
    if (layout->budgets.gpu_count < 2 || layout->offloaded == 0) {
        return;
    }
    put_flag(w, FLAG_SPLIT);
    if (layout->settings.share_count) {
        put_plainly(w, layout->settings.given[FLAG_SPLIT], ',');
        return;
    }
    for (int gpu = 0; gpu < layout->budgets.gpu_count; gpu++) {
        int slots = 0;
        for (int slot = 0; slot <= layout->job->model.blocks; slot++) {
            slots += layout->placement.slot_devices[slot] == gpu;
        }
        put(w, "%s%d", gpu ? "," : "", slots);
    }
}

static void put_devices(writer *w) {
    const brt_budgets *budgets = &w->layout->budgets;
    const brt_settings *settings = &w->layout->settings;
    const char *given = settings->given[FLAG_DEVICES];
    bool by_number = settings->split_mode == SPLIT_NONE && settings->main_gpu > 0;
    bool uses_all = budgets->gpu_count == budgets->listed_count && !(w->style & WRITE_DEVICES);
    if (!given && (uses_all || (by_number && budgets->gpu_count))) {
        return;
    }
    put_flag(w, FLAG_DEVICES);
    if (given) {
        put(w, "%s", given);
        return;
    }
    for (int gpu = 0; gpu < budgets->gpu_count; gpu++) {
        put(w, "%s%s", gpu ? "," : "", budgets->gpus[gpu].name);
    }
    if (budgets->gpu_count == 0) {
        put(w, "none");
    }
}

static void start_rule(writer *w) {
    if (w->in_rules) {
        put(w, ",");
    } else {
        put_flag(w, FLAG_RULES);
    }
    w->in_rules = true;
}

static void put_tensor_rule(writer *w, const char *name, int device) {
    const brt_budgets *budgets = &w->layout->budgets;
    start_rule(w);
    for (; *name; name++) {
        put(w, "%c", strchr(PLAIN, *name) && !strchr(",=+", *name) ? *name : '.');
    }
    put(w, "=%s", device == budgets->gpu_count ? "CPU" : budgets->gpus[device].name);
}

/* A pattern cannot be anchored, so "output.weight" also matches "blk.0.attn_output.weight". Such
 * longer names get a rule of their own, ahead of it. */
static bool is_caught_by_mistake(const brt_layout *layout, int tensor) {
    const brt_model *model = &layout->job->model;
    for (int role = 0; role < ROLE_COUNT; role++) {
        const brt_tensor *other = model->outer->weights[role];
        if (other && layout->overrides[other - model->file.tensors] != BRT_NO_DEVICE &&
            strstr(model->file.tensors[tensor].name + 1, other->name)) {
            return true;
        }
    }
    return false;
}

/* The user's rules: as they are if they are plain, or else as the tensors that they match. */
static void put_given_rules(writer *w) {
    const brt_layout *layout = w->layout;
    const brt_settings *settings = &layout->settings;
    bool plain = true;
    for (int i = 0; i < settings->rule_list_count; i++) {
        plain &= !settings->rule_lists[i][strspn(settings->rule_lists[i], PLAIN)];
    }
    for (int i = 0; i < settings->rule_list_count && plain; i++) {
        const char *rules = settings->rule_lists[i];
        int length = (int)strlen(rules);
        start_rule(w);
        put(w, "%.*s", length - (rules[length - 1] == ','), rules);
    }
    const brt_model *model = &layout->job->model;
    for (int outer = 0; outer < 2 && !plain; outer++) {
        for (int i = 0; i < model->file.tensor_count; i++) {
            const char *name = model->file.tensors[i].name;
            int device = brt_tensor_device(model, &layout->placement, i);
            if ((strncmp(name, "blk.", 4) != 0) == outer && device != BRT_NO_DEVICE &&
                (layout->overrides[i] != BRT_NO_DEVICE || is_caught_by_mistake(layout, i))) {
                put_tensor_rule(w, name, device);
            }
        }
    }
    if (!plain && !w->in_rules) { /* even a rule that matches nothing turns pipelining off */
        put_tensor_rule(w, "no_tensor", layout->budgets.gpu_count);
    }
}

static bool has_experts_to_place(const brt_layout *layout, int block) {
    return layout->job->model.layers[block].weights[ROLE_EXPERTS_UP] &&
           layout->placement.slot_devices[block] != layout->budgets.gpu_count;
}

/* The first blocks, as far as their experts are all on the host. */
static int blocks_without_experts(const brt_layout *layout) {
    int blocks = 0;
    for (int i = 0; i < layout->job->model.blocks; i++) {
        if (has_experts_to_place(layout, i) && layout->placement.experts_kept[i]) {
            break;
        }
        blocks = has_experts_to_place(layout, i) ? i + 1 : blocks;
    }
    return blocks;
}

static void put_expert_rules(writer *w, int first_block) {
    const brt_layout *layout = w->layout;
    for (int i = first_block; i < layout->job->model.blocks; i++) {
        int kept = (int)layout->placement.experts_kept[i];
        if (kept == 0 && has_experts_to_place(layout, i)) {
            start_rule(w);
            put(w, "blk.%d.ffn_.+_exps=CPU", i);
        }
        for (int matrix = kept; kept && matrix < BRT_EXPERT_MATRICES; matrix++) {
            if (layout->job->model.layers[i].weights[ROLE_EXPERTS_UP + matrix]) {
                start_rule(w);
                put(w, "blk.%d.%s=CPU", i, brt_role_name(ROLE_EXPERTS_UP + matrix));
            }
        }
    }
}

static void put_lifting_rules(writer *w) {
    const brt_layout *layout = w->layout;
    const brt_model *model = &layout->job->model;
    for (int i = 0; i < model->blocks; i++) {
        for (int matrix = 0; matrix < layout->placement.lifted[i]; matrix++) {
            const brt_tensor *weights = model->layers[i].weights[ROLE_FFN_UP + matrix];
            if (weights) {
                put_tensor_rule(w, weights->name, 0);
            }
        }
    }
}

static void put_overrides(writer *w) {
    const brt_settings *settings = &w->layout->settings;
    bool chosen = settings->host_experts == BRT_UNSET;
    int blocks = chosen ? blocks_without_experts(w->layout)
                        : (int)brt_min(settings->host_experts, w->layout->job->model.blocks);
    bool stated = blocks > 0 || !chosen;
    if (stated && settings->host_experts_first) {
        put_number(w, FLAG_HOST_EXPERTS, blocks);
    }
    if (!is_said(w, FLAG_RULES)) {
        put_given_rules(w);
    }
    put_expert_rules(w, blocks);
    put_lifting_rules(w);
    if (stated && !settings->host_experts_first) {
        put_number(w, FLAG_HOST_EXPERTS, blocks);
    }
}

static void put_companions(writer *w) {
    const brt_layout *layout = w->layout;
    int gpus = layout->budgets.gpu_count;
    if (layout->job->projector.model && layout->projector_device == gpus &&
        layout->budgets.listed_count > 0 && !layout->settings.given[FLAG_PROJECTOR_DEVICE]) {
        put_flag(w, FLAG_HOST_PROJECTOR);
    }
    if (!layout->job->draft.blocks) {
        return;
    }
    put_number(w, FLAG_DRAFT_LAYERS, layout->draft_offloaded);
    if (layout->budgets.listed_count > (gpus ? 1 : 0) ||
        layout->settings.given[FLAG_DRAFT_DEVICE]) {
        put_flag(w, FLAG_DRAFT_DEVICE);
        put(w, "%s",
            layout->draft_device < gpus ? layout->budgets.gpus[layout->draft_device].name : "none");
    }
}

/* Left on auto, llama.cpp drops flash attention if one layer's would run away from that layer's
 * device. Its buffers can then be many times larger, and a quantised cache fails to load. */
static const char *flash_attention_to_state(const brt_layout *layout) {
    const brt_placement *placement = &layout->placement;
    const brt_model *model = &layout->job->model;
    bool attends = false;
    for (int i = 0; i < model->layer_count; i++) {
        attends |= model->layers[i].kv_heads > 0;
    }
    bool may_stray = placement->slot_devices[0] == placement->gpus || placement->overrides ||
                     layout->workload.cache_on_host;
    return attends && may_stray && placement->gpus > 0 && layout->workload.flash_attention
               ? "on"
               : layout->settings.given[FLAG_FLASH_ATTENTION];
}

static void put_speculation(writer *w) {
    const brt_settings *settings = &w->layout->settings;
    if (!settings->given[FLAG_SPECULATION]) {
        return;
    }
    put_flag(w, FLAG_SPECULATION);
    for (unsigned kind = 0; brt_speculation_name(kind);
         kind++) { /* each use of the flag adds some */
        if (settings->speculation >> kind & 1 &&
            !strstr(settings->given[FLAG_SPECULATION], brt_speculation_name(kind))) {
            put(w, "%s,", brt_speculation_name(kind));
        }
    }
    put(w, "%s", settings->given[FLAG_SPECULATION]);
}

static void put_unless_default(writer *w, brt_flag flag, int64_t number, int64_t by_default) {
    if (w->layout->settings.given[flag] || number != by_default) {
        put_number(w, flag, number);
    }
}

static void put_limits(writer *w) {
    const brt_layout *layout = w->layout;
    const brt_settings *settings = &layout->settings;
    bool chosen = w->style & WRITE_LIMITS;
    put_unless_default(w, FLAG_PROMPT_CACHE,
                       chosen ? layout->prompt_cache_mib : settings->prompt_cache_mib,
                       BRT_PROMPT_CACHE_MIB);
    put_unless_default(w, FLAG_CHECKPOINTS, chosen ? layout->checkpoints : settings->checkpoints,
                       BRT_CHECKPOINTS);
}

/* The server takes all of a shared GPU's memory to be free, so its margin grows by what is not. */
static void put_fitter_targets(writer *w) {
    const brt_layout *layout = w->layout;
    const brt_allowance *first = layout->budgets.gpus;
    int64_t margin =
        layout->budgets.margin + (first->shares_host ? brt_max(first->total - first->bytes, 0) : 0);
    if (layout->job->draft.traits & BRT_BORROWS) {
        margin += brt_total(layout->drafter[layout->draft_device]);
    }
    bool is_open = w->style & WRITE_OPEN;
    put_unless_default(w, FLAG_FIT_MARGIN,
                       is_open ? brt_divide_up(margin, BRT_MIB) : layout->settings.fit_margin_mib,
                       BRT_MARGIN_MIB);
    if (is_open || layout->settings.given[FLAG_FIT_CONTEXT]) {
        put_unless_default(w, FLAG_FIT_CONTEXT, layout->settings.fit_context, BRT_MIN_CONTEXT);
    }
}

/* The fitter moves no weights once any flag has placed some. */
static bool is_placement_given(const brt_settings *settings) {
    return settings->layers != BRT_UNSET || settings->host_experts != BRT_UNSET ||
           settings->share_count || settings->rule_list_count || settings->host_feed_forwards;
}

/* On the host alone the fitter counts all memory as free. */
bool brt_can_leave_open(const brt_layout *layout) {
    const brt_settings *settings = &layout->settings;
    return settings->server_fits && layout->budgets.gpu_count > 0 &&
           settings->split_mode != SPLIT_TENSORS &&
           (!settings->given[FLAG_CONTEXT] || !is_placement_given(settings));
}

static void put_all(writer *w) {
    const brt_layout *layout = w->layout;
    bool is_open = w->style & WRITE_OPEN;
    bool places = !is_open || is_placement_given(&layout->settings);
    if (!is_open || layout->settings.given[FLAG_CONTEXT]) {
        put_number(w, FLAG_CONTEXT, layout->workload.context);
    }
    if (places) {
        put_number(w, FLAG_LAYERS, layout->offloaded);
        put_split(w);
    }
    put_devices(w);
    if (places) {
        put_overrides(w);
    }
    if (!is_open && layout->workload.ubatch != layout->settings.workload.ubatch) {
        put_number(w, FLAG_UBATCH, layout->workload.ubatch);
    }
    for (brt_flag flag = FLAG_KEY_TYPE; flag < FLAG_MODEL; flag++) {
        const char *value = flag == FLAG_FLASH_ATTENTION ? flash_attention_to_state(layout)
                                                         : layout->settings.given[flag];
        if (value) {
            put_flag(w, flag);
            put(w, "%s", value);
        }
    }
    put_speculation(w);
    put_companions(w);
    put_number(w, FLAG_SEQUENCES, layout->workload.sequences);
    put_limits(w);
    put_fitter_targets(w);
}

const char **brt_write_arguments(const brt_layout *layout, int style) {
    writer measured = {.layout = layout, .style = style};
    put_all(&measured);
    const char **words = brt_allocate_zeroed(1, MOST_WORDS * sizeof *words + measured.length + 1);
    if (!words) {
        return NULL;
    }
    writer w = {.layout = layout,
                .line = (char *)(words + MOST_WORDS),
                .room = measured.length + 1,
                .style = style};
    put_all(&w);
    char *rest = w.line;
    for (int count = 0; (words[count] = strtok_r(count ? NULL : w.line, " ", &rest));) {
        count++;
    }
    return words;
}

/* llama.cpp's arguments, as far as they bear on memory. */
#ifndef BERTH_FIT_PLAN_SETTINGS_H
#define BERTH_FIT_PLAN_SETTINGS_H

#include "fit/network/load.h"

typedef enum {
    FLAG_CONTEXT,
    FLAG_LAYERS,
    FLAG_SPLIT,
    FLAG_DEVICES,
    FLAG_RULES,
    FLAG_HOST_EXPERTS,
    FLAG_ALL_HOST_EXPERTS,
    FLAG_SEQUENCES,
    FLAG_DRAFT_LAYERS,
    FLAG_DRAFT_DEVICE,
    FLAG_HOST_PROJECTOR,
    FLAG_KEY_TYPE, /* the planner never searches over this one or those after it */
    FLAG_VALUE_TYPE,
    FLAG_FLASH_ATTENTION,
    FLAG_BATCH,
    FLAG_UBATCH,
    FLAG_UNIFIED_CACHE,
    FLAG_HOST_CACHE,
    FLAG_FULL_WINDOW,
    FLAG_COUNT
} brt_flag;

enum { BRT_UNSET = -1, BRT_MOST_RULE_LISTS = 64 };

/* The text belongs to the arguments. */
typedef struct {
    const char *given[FLAG_COUNT]; /* each flag's last value, "" if it takes none, or NULL */
    brt_workload workload;         /* a context of 0 is the trained one */
    int layers;                    /* on the GPUs, or unset */
    int draft_layers;
    int host_experts;        /* the blocks whose experts are on the host, or unset */
    bool host_experts_first; /* -ncmoe came before -ot, and so wins */
    float shares[BRT_MOST_GPUS];
    int share_count;
    const char *rule_lists[BRT_MOST_RULE_LISTS];
    int rule_list_count;
} brt_settings;

/* `arguments` ends with NULL, or is NULL. */
berth_status brt_parse_settings(const char *const *arguments, brt_settings *settings,
                                berth_error *error);

/* Refuses cache types that llama.cpp would refuse for this model. */
berth_status brt_check_workload(const brt_workload *workload, const brt_model *model,
                                berth_error *error);

/* FLAG_COUNT if `word` is none of them. */
brt_flag brt_find_flag(const char *word);
const char *brt_flag_name(brt_flag flag);
bool brt_flag_takes_value(brt_flag flag);

#endif

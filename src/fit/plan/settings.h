/* llama.cpp's arguments, as far as they bear on memory. */
#ifndef BERTH_FIT_PLAN_SETTINGS_H
#define BERTH_FIT_PLAN_SETTINGS_H

#include "fit/network/load.h"
#include "fit/plan/flags.h"

enum { BRT_UNSET = -1, BRT_MOST_RULE_LISTS = 64, BRT_MOST_ADAPTER_LISTS = 16 };

/* llama-server's defaults. */
enum {
    BRT_PROMPT_CACHE_MIB = 8192,
    BRT_CHECKPOINTS = 32,
    BRT_MARGIN_MIB = 1024,
    BRT_MIN_CONTEXT = 4096
};

typedef enum { SPLIT_LAYERS, SPLIT_NONE, SPLIT_TENSORS } brt_split_mode;

/* The text belongs to the arguments and the environment. */
typedef struct {
    const char *const *words;
    const char *given[FLAG_COUNT]; /* each flag's last value, "" if it takes none, or NULL */
    bool is_settled[FLAG_COUNT];   /* `words` give it, and leave nothing to choose */
    const char *unmodelled;        /* a word whose cost only llama.cpp can tell, or NULL */
    brt_workload workload;         /* a context of 0 is the trained one */
    int layers;                    /* on the GPUs, or unset */
    int draft_layers;
    int host_experts;        /* the blocks whose experts are on the host, or unset */
    bool host_experts_first; /* -ncmoe came before -ot, and so wins */
    float shares[BRT_MOST_GPUS];
    int share_count;
    const char *rule_lists[BRT_MOST_RULE_LISTS];
    int rule_list_count;
    brt_split_mode split_mode;
    int64_t main_gpu;
    int64_t host_feed_forwards;
    int64_t expert_cache_mib;
    int64_t slot_context;

    unsigned speculation; /* a bit for each of brt_speculation_name's kinds */
    bool predicts;        /* one of them is MTP */
    int64_t drafted;
    const brt_tensor_type *draft_key_type;
    const brt_tensor_type *draft_value_type;
    brt_argument adapter_lists[BRT_MOST_ADAPTER_LISTS];
    int adapter_list_count;

    int64_t prompt_cache_mib; /* negative for no limit */
    int64_t checkpoints;      /* for each sequence */
    int64_t fit_margin_mib;
    int64_t fit_context;
    bool server_fits;
} brt_settings;

/* Both lists end with NULL, or are NULL. The arguments override the environment's LLAMA_ARG_*. */
berth_status brt_parse_settings(const char *const *arguments, const char *const *environment,
                                brt_settings *settings, berth_error *error);

/* Refuses cache types that llama.cpp would refuse for this model. */
berth_status brt_check_workload(const brt_workload *workload, const brt_model *model,
                                berth_error *error);

/* NULL past the last kind. */
const char *brt_speculation_name(unsigned kind);

#endif

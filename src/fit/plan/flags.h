/* llama-server's flags: how each is spelled, and which of them bear on memory. */
#ifndef BERTH_FIT_PLAN_FLAGS_H
#define BERTH_FIT_PLAN_FLAGS_H

#include <stdbool.h>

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
    FLAG_SPECULATION,
    FLAG_PROMPT_CACHE,
    FLAG_CHECKPOINTS,
    FLAG_FIT_MARGIN,
    FLAG_FIT_CONTEXT,

    FLAG_KEY_TYPE, /* from here on, a plan repeats what was given */
    FLAG_VALUE_TYPE,
    FLAG_FLASH_ATTENTION,
    FLAG_BATCH,
    FLAG_UBATCH,
    FLAG_UNIFIED_CACHE,
    FLAG_SLOT_CONTEXT,
    FLAG_HOST_CACHE,
    FLAG_FULL_WINDOW,
    FLAG_SPLIT_MODE,
    FLAG_MAIN_GPU,
    FLAG_HOST_FEED_FORWARDS,
    FLAG_EXPERT_CACHE,
    FLAG_NO_BORROWING,
    FLAG_EMBEDDING,
    FLAG_RERANKING,
    FLAG_POOLING,
    FLAG_DRAFTED,
    FLAG_DRAFT_KEY_TYPE,
    FLAG_DRAFT_VALUE_TYPE,
    FLAG_PROJECTOR_DEVICE,
    FLAG_FIT,

    FLAG_MODEL, /* from here on, they say where files are, and a plan leaves them out */
    FLAG_MODEL_URL,
    FLAG_REPOSITORY,
    FLAG_REPOSITORY_FILE,
    FLAG_TOKEN,
    FLAG_OFFLINE,
    FLAG_DRAFT,
    FLAG_DRAFT_REPOSITORY,
    FLAG_PROJECTOR,
    FLAG_PROJECTOR_URL,
    FLAG_NO_PROJECTOR,
    FLAG_ADAPTERS,
    FLAG_SCALED_ADAPTERS,
    FLAG_REMOTE_DEVICES,
    FLAG_COUNT,

    FLAG_HARMLESS,   /* it costs no memory worth counting */
    FLAG_UNMODELLED, /* it may, and only llama.cpp can say how much */
    FLAG_UNKNOWN,    /* or no flag at all */
} brt_flag;

/* A flag with its values. */
typedef struct {
    brt_flag flag;
    const char *const *words;
    int word_count;
    const char *value; /* "" if it takes none; NULL if that is missing */
    bool cancels;      /* it is a switch's opposite */
} brt_argument;

/* Takes the next argument from `*words`, which end with NULL or are NULL. False at their end. */
bool brt_next_argument(const char *const **words, brt_argument *argument);

/* The flag as a variable in `environment` gives it, with the variable for its one word. */
bool brt_find_variable(const char *const *environment, brt_flag flag, brt_argument *argument);

const char *brt_flag_name(brt_flag flag);

/* What its value must be, or NULL if it takes none. */
const char *brt_flag_wants(brt_flag flag);

#define BRT_CACHE_TYPES "f32 f16 bf16 q8_0 q4_0 q4_1 iq4_nl q5_0 q5_1"
#define BRT_TRUE_WORDS "on 1 true enabled"
#define BRT_FALSE_WORDS "off 0 false disabled"

#endif

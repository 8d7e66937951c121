/* A language model as its header describes it: what each layer is made of, and how large. */
#ifndef BERTH_FIT_MODEL_MODEL_H
#define BERTH_FIT_MODEL_MODEL_H

#include "fit/model/architectures.h"
#include "fit/model/gguf.h"
#include "fit/model/roles.h"

enum { BRT_MOST_CONTEXT = 1 << 30, BRT_MOST_EXPERTS_USED = 256 };

/* A model of L blocks has L + 1 slots, the last for the output head. This is not a slot. */
enum { BRT_INPUT_TABLE = -1 };

typedef struct {
    const brt_tensor *weights[ROLE_COUNT]; /* ROLE_OTHER has the largest that is not understood */
    const brt_tensor *biases[ROLE_COUNT];
    int64_t heads;
    int64_t kv_heads; /* 0 where the layer has no attention */
    int64_t key_length;
    int64_t value_length;
    int cache_owner; /* the layer whose keys and values it reads: itself, or an earlier one */
    int compression; /* if set, it also caches one cell for every so many tokens */
    bool indexed;    /* it caches short keys too, by which it picks the cells to attend to */
    bool windowed;
    bool recurrent;
} brt_layer;

typedef struct {
    int slot;
    int expert_matrix;    /* BRT_UP, BRT_GATE or BRT_DOWN for routed experts, else -1 */
    bool is_feed_forward; /* of a dense network */
} brt_tensor_home;

typedef struct {
    brt_gguf file;
    brt_tensor_home *homes; /* one for each tensor */
    const char *architecture;
    int traits;

    int blocks;
    int layer_count;   /* the blocks of the trunk; any others predict further tokens (MTP) */
    brt_layer *layers; /* one for each block, then `outer` */
    brt_layer *outer;  /* the tensors outside the blocks */
    bool has_experts;
    bool has_windows;
    bool has_predictors;
    bool tied;          /* the head is a second copy of the embeddings, added as the last tensor */
    bool causal;        /* otherwise there is no cache and no head */
    bool caches_latent; /* the values are part of the keys */

    int64_t width;
    int64_t input_width;
    int64_t trained_context;
    int64_t window;
    int64_t streams; /* of the residual, which hyper-connections mix */
    int64_t index_length;
    int64_t index_picks;
    int64_t index_pool; /* the cells that share a score */
    int64_t index_rows;
    int64_t bank_period; /* if set, every so many layers keep their input for all later ones */
    int64_t rope_width;
    int64_t position_parts;
    int64_t experts_used;
    int64_t expert_groups;
    int64_t expert_groups_used;
    int64_t state_size; /* of one channel */
    int64_t state_groups;
    int64_t conv_floats;  /* that a recurrent layer keeps for each sequence */
    int64_t state_floats; /* likewise */
    bool centres_norms;   /* they are layer norms, not RMS norms */
    bool scales_residual;
    bool scales_routing;
} brt_model;

/* `name` is as brt_locate_model takes it. `model` starts zeroed, and needs brt_model_free even
 * after a failure. */
berth_status brt_model_read(const char *name, brt_opener *remote, brt_model *model,
                            berth_error *error);
void brt_model_free(brt_model *model);

/* Fills in the sizes from the keys. The layers must already have their tensors. */
berth_status brt_model_read_sizes(brt_model *model, const char *path, berth_error *error);

/* The key ARCHITECTURE.`suffix`, or NULL. */
const brt_key *brt_model_key(const brt_model *model, const char *suffix);

#endif

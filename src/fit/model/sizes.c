/* A model's hyperparameters, checked and with llama.cpp's defaults. */
#include "base/error.h"
#include "base/numbers.h"
#include "fit/model/model.h"

#include <inttypes.h>

/* No real size comes near this, and a product of two stays far from overflow. */
enum { LARGEST_SIZE = 1 << 20, REQUIRED = -1 };

/* The first failure sticks, and sizes read after it are the least allowed. */
typedef struct {
    brt_model *model;
    const char *path;
    berth_status status;
    berth_error *error;
} size_reader;

/* The key's value for one layer, where it may be a number or an array. */
static int64_t bounded(size_reader *r, const char *suffix, int layer, int64_t otherwise,
                       int64_t least, int64_t most) {
    const brt_key *key = brt_model_key(r->model, suffix);
    if (r->status) {
        return least;
    }
    if (!key && otherwise != REQUIRED) {
        return otherwise;
    }
    if (!key) {
        r->status =
            brt_fail(r->error, BERTH_BAD_FILE, "%s is not a whole model: the key %s.%s is missing",
                     r->path, r->model->architecture, suffix);
        return least;
    }
    if (key->kind != BRT_KEY_INTEGER && (!key->items || key->integer <= layer)) {
        r->status = brt_fail(r->error, BERTH_BAD_FILE,
                             "%s: %s is neither an integer nor one for each of the %d layers",
                             r->path, key->name, r->model->blocks);
        return least;
    }
    int64_t value = key->items ? key->items[layer] : key->integer;
    if (value < least || value > most) {
        r->status = brt_fail(r->error, BERTH_BAD_FILE,
                             "%s: %s is %" PRId64 ", outside the limit of %" PRId64 " to %" PRId64,
                             r->path, key->name, value, least, most);
        return least;
    }
    return value;
}

static int64_t size(size_reader *r, const char *suffix, int64_t otherwise) {
    return bounded(r, suffix, 0, otherwise, 0, LARGEST_SIZE);
}

static bool is_factor(const brt_model *model, const char *suffix) {
    const brt_key *key = brt_model_key(model, suffix);
    return key && key->real != 0 && key->real != 1;
}

/* An array may leave out the blocks that predict further tokens. */
static int described_layers(const brt_model *model, const brt_key *key) {
    bool is_short = key && key->kind == BRT_KEY_ARRAY && key->integer < model->blocks;
    return is_short ? model->layer_count : model->blocks;
}

static void read_windows(size_reader *r) {
    brt_model *model = r->model;
    const brt_architecture *known = brt_find_architecture(model->architecture);
    model->window = bounded(r, "attention.sliding_window", 0, known->window, 0, INT32_MAX);
    const char *pattern = "attention.sliding_window_pattern";
    const brt_key *key = brt_model_key(model, pattern);
    bool has_window =
        model->window > 0 && (!known->window_layers || known->window_layers == model->blocks);
    bool is_list = key && key->kind == BRT_KEY_ARRAY;
    for (int i = 0; i < described_layers(model, key) && has_window; i++) {
        int64_t given = bounded(r, pattern, i, known->window_period, 0, LARGEST_SIZE);
        model->layers[i].windowed =
            given &&
            (is_list || i % given != (model->traits & BRT_FULL_LAYER_FIRST ? 0 : given - 1));
        model->has_windows |= model->layers[i].windowed;
    }
}

static bool attends(const brt_model *model, const brt_layer *layer) {
    const brt_tensor *const *has = layer->weights;
    if (layer->recurrent) {
        return has[ROLE_SSM_IN] && has[ROLE_ATTN_OUTPUT];
    }
    /* An unknown architecture may name its attention's tensors in a new way. */
    return has[ROLE_ATTN_OUTPUT] || (has[ROLE_OTHER] && (model->traits & BRT_APPROXIMATE) &&
                                     brt_model_key(model, "attention.head_count"));
}

/* A layer without an indexer of its own uses the picks of the last one that had one. */
static void read_indexer(size_reader *r, int index) {
    brt_model *model = r->model;
    brt_layer *layer = &model->layers[index];
    layer->compression =
        layer->weights[ROLE_COMPRESSOR]
            ? (int)bounded(r, "attention.compress_ratios", index, REQUIRED, 1, LARGEST_SIZE)
            : 0;
    if (!layer->weights[ROLE_INDEXER_Q]) {
        return;
    }
    bool shares = (model->traits & BRT_SHARES_INDEXERS) && model->trained_context >= 1 << 20;
    bool by_default = !shares || index < 2 || index % 4 == 2;
    layer->indexed = index < model->layer_count
                         ? bounded(r, "attention.indexer.types", index, by_default, 0, 1)
                         : model->index_rows;
    if (model->index_rows) {
        model->index_pool = brt_max(
            model->index_pool, bounded(r, "attention.compress_ratios", index, 0, 0, LARGEST_SIZE));
    }
}

static void read_heads(size_reader *r, int index) {
    brt_layer *layer = &r->model->layers[index];
    layer->recurrent = layer->weights[ROLE_SSM_OUT] || layer->weights[ROLE_SSM_CONV_Q];
    layer->cache_owner = index;
    if (!attends(r->model, layer)) {
        return;
    }
    read_indexer(r, index);
    layer->heads = bounded(r, "attention.head_count", index, REQUIRED, 0, LARGEST_SIZE);
    layer->kv_heads = bounded(r, "attention.head_count_kv", index, layer->heads, 0, layer->heads);
    int64_t even_share = r->model->width / brt_max(layer->heads, 1);
    layer->key_length = size(r, "attention.key_length", even_share);
    layer->value_length = size(r, "attention.value_length", even_share);
    if (layer->windowed) {
        layer->key_length = size(r, "attention.key_length_swa", layer->key_length);
        layer->value_length = size(r, "attention.value_length_swa", layer->value_length);
    }
}

/* The last layers may read the cache of the latest earlier layer of their own kind. */
static void share_caches(size_reader *r) {
    brt_model *model = r->model;
    int owners = brt_find_architecture(model->architecture)->cache_layers;
    if (!owners) {
        owners = model->layer_count -
                 (int)bounded(r, "attention.shared_kv_layers", 0, 0, 0, model->layer_count - 1);
    }
    for (int i = owners; i < model->layer_count; i++) {
        for (int earlier = 0; earlier < owners; earlier++) {
            if (model->layers[earlier].kv_heads &&
                model->layers[earlier].windowed == model->layers[i].windowed) {
                model->layers[i].cache_owner = earlier;
            }
        }
    }
}

static void read_states(size_reader *r) {
    brt_model *model = r->model;
    int64_t inner = size(r, "ssm.inner_size", 0);
    int64_t past_tokens = brt_max(size(r, "ssm.conv_kernel", 0) - 1, 0);
    int64_t rwkv_head = size(r, "wkv.head_size", 0);
    int64_t kimi_head = size(r, "kda.head_dim", 0);
    int64_t short_kernel = size(r, "shortconv.l_cache", 0);
    model->state_size = size(r, "ssm.state_size", 0);
    model->state_groups = size(r, "ssm.group_count", 0);
    if (rwkv_head) {
        model->conv_floats = size(r, "token_shift_count", 2) * model->width;
        model->state_floats = rwkv_head * model->width;
    } else if (kimi_head) {
        inner = kimi_head * size(r, "attention.head_count", REQUIRED);
        model->conv_floats = brt_product(3 * past_tokens, inner);
        model->state_floats = brt_product(kimi_head, inner);
    } else if (short_kernel) {
        model->conv_floats = (short_kernel - 1) * model->width;
    } else {
        model->conv_floats =
            brt_product(past_tokens, inner + 2 * model->state_groups * model->state_size);
        model->state_floats = inner * model->state_size;
    }
}

static void read_routing(size_reader *r) {
    brt_model *model = r->model;
    model->experts_used = bounded(r, "expert_used_count", 0, REQUIRED, 1, BRT_MOST_EXPERTS_USED);
    model->expert_groups = size(r, "expert_group_count", 0);
    model->expert_groups_used = size(r, "expert_group_used_count", 0);
    model->scales_routing = is_factor(model, "expert_weights_scale");
    if (size(r, "expert_weights_norm", 0)) {
        model->traits &= ~BRT_RAW_ROUTING;
    }
}

berth_status brt_model_read_sizes(brt_model *model, const char *path, berth_error *error) {
    size_reader r = {model, path, BERTH_OK, error};
    model->width = bounded(&r, "embedding_length", 0, REQUIRED, 1, LARGEST_SIZE);
    model->input_width = model->width * (1 + size(&r, "n_deepstack_layers", 0));
    model->trained_context = bounded(&r, "context_length", 0, REQUIRED, 1, BRT_MOST_CONTEXT);
    model->layer_count = model->blocks;
    if (!(model->traits & BRT_BORROWS_CACHE)) {
        model->layer_count -= (int)bounded(&r, "nextn_predict_layers", 0, 0, 0, model->blocks - 1);
    }
    model->has_predictors = model->layers[model->layer_count].weights[ROLE_PREDICTOR_INPUT];
    model->streams = brt_max(size(&r, "hyper_connection.count", 1), 1);
    const brt_tensor *router = model->layers->weights[ROLE_STREAM_ROUTER];
    model->streams = router ? brt_min(brt_max(router->shape[1], 1), LARGEST_SIZE) : model->streams;
    model->bank_period = size(&r, "attn_res.block_size", 0);
    model->index_rows = brt_find_architecture(model->architecture)->index_rows;
    model->index_pool = brt_max(size(&r, "attention.indexer.kpool", 1), 1);
    model->index_length = size(&r, "attention.indexer.key_length", 0);
    model->index_picks = size(&r, "attention.indexer.top_k", 0);
    model->rope_width = size(&r, "rope.dimension_count", 0);
    model->position_parts = brt_model_key(model, "rope.dimension_sections") ? 4 : 1;
    model->caches_latent =
        size(&r, "attention.key_length_mla", 0) > 0 || model->layers->weights[ROLE_ATTN_KV];
    model->centres_norms = brt_model_key(model, "attention.layer_norm_epsilon");
    model->scales_residual = is_factor(model, "residual_scale");
    if (is_factor(model, "embedding_scale")) {
        model->traits |= BRT_SCALES_INPUT;
    }
    if (!size(&r, "rope.scaling.finetuned", 1) && model->scales_residual) { /* as Granite says it */
        model->traits |= BRT_NO_POSITIONS;
    }
    read_windows(&r);
    for (int i = 0; i < model->blocks; i++) {
        read_heads(&r, i);
    }
    if (!(model->traits & BRT_BORROWS_CACHE)) {
        share_caches(&r);
    }
    read_states(&r);
    if (model->has_experts) {
        read_routing(&r);
    }
    return r.status;
}

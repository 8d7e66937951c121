#include "fit/model/model.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "fit/model/locate.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

const brt_key *brt_model_key(const brt_model *model, const char *suffix) {
    char name[sizeof model->file.keys->name];
    snprintf(name, sizeof name, "%s.%s", model->architecture, suffix);
    return brt_gguf_key(&model->file, name);
}

static berth_status identify(brt_model *model, const char *path, berth_error *error) {
    const brt_key *architecture = brt_gguf_key(&model->file, "general.architecture");
    const brt_key *kind = brt_gguf_key(&model->file, "general.type");
    if (!architecture || architecture->kind != BRT_KEY_TEXT) {
        return brt_fail(error, BERTH_BAD_FILE,
                        "%s is not a whole model: the key general.architecture is missing", path);
    }
    model->architecture = architecture->text;
    if (!strcmp(model->architecture, "clip")) {
        return brt_fail(error, BERTH_BAD_FILE,
                        "%s is a projector: give it as --mmproj, beside its language model", path);
    }
    if (kind && !strcmp(kind->text, "adapter")) {
        return brt_fail(error, BERTH_BAD_FILE, "%s is an adapter: name its base model", path);
    }
    if (brt_gguf_tensor(&model->file, "enc.blk.0.attn_q.weight")) {
        return brt_fail(error, BERTH_UNSUPPORTED, "%s has a T5 encoder, which Berth cannot size",
                        path);
    }
    if (model->file.tensor_count == 0) {
        return brt_fail(error, BERTH_BAD_FILE,
                        "%s is not a whole model: it has %d keys and no tensors", path,
                        model->file.key_count);
    }
    const brt_key *blocks = brt_model_key(model, "block_count");
    if (!blocks || blocks->kind != BRT_KEY_INTEGER) {
        return brt_fail(error, BERTH_BAD_FILE,
                        "%s is not a whole model: the key %s.block_count is missing", path,
                        model->architecture);
    }
    if (blocks->integer < 1 || blocks->integer > BRT_MOST_LAYERS) {
        return brt_fail(error, BERTH_BAD_FILE,
                        "%s: %s is %" PRId64 ", outside the limit of 1 to %d", path, blocks->name,
                        blocks->integer, BRT_MOST_LAYERS);
    }
    model->blocks = (int)blocks->integer;
    model->traits = brt_find_architecture(model->architecture)->traits;
    const brt_key *causal = brt_model_key(model, "attention.causal");
    model->causal = (!causal || causal->integer) && !(model->traits & BRT_ENCODES);
    return BERTH_OK;
}

static berth_status tie_head(brt_model *model, const char *path, berth_error *error) {
    brt_gguf *file = &model->file;
    const brt_tensor *embeddings = brt_gguf_tensor(file, "token_embd.weight");
    if (!embeddings && model->traits & BRT_BORROWS_TABLES) {
        return BERTH_OK;
    }
    if (!embeddings) {
        return brt_fail(error, BERTH_BAD_FILE,
                        "%s is not a whole model: the tensor token_embd.weight is missing", path);
    }
    model->tied = (model->causal || (model->traits & BRT_KEEPS_HEAD)) &&
                  !brt_gguf_tensor(file, "output.weight");
    if (model->tied) {
        brt_tensor head = *embeddings;
        brt_tensor *tensors = brt_reallocate(file->tensors, file->tensor_count + 1, sizeof head);
        if (!tensors) {
            return brt_no_memory(error, "the model's header");
        }
        file->tensors = tensors;
        tensors[file->tensor_count++] = head;
    }
    return BERTH_OK;
}

static int slot_of(const brt_model *model, brt_tensor_name name) {
    if (name.block >= 0) {
        return name.block;
    }
    switch (name.role) {
    case ROLE_TOKEN_EMBD:
    case ROLE_POSITION_EMBD:
    case ROLE_TOKEN_TYPES:
    case ROLE_PER_LAYER_EMBD:
        return BRT_INPUT_TABLE;
    case ROLE_PER_LAYER_PROJ:
    case ROLE_PER_LAYER_NORM:
        return 0;
    default:
        return model->blocks;
    }
}

static berth_status file_tensor(brt_model *model, int index, const char *path, berth_error *error) {
    const brt_tensor *tensor = &model->file.tensors[index];
    brt_tensor_name name = brt_parse_tensor_name(tensor->name);
    if (model->tied && index == model->file.tensor_count - 1) {
        name.role = ROLE_OUTPUT;
    }
    if (name.block >= model->blocks) {
        return brt_fail(error, BERTH_BAD_FILE, "%s: it has the tensor %s, but only %d blocks", path,
                        tensor->name, model->blocks);
    }
    int matrix = (int)name.role - ROLE_EXPERTS_UP;
    bool is_expert = name.block >= 0 && matrix >= 0 && matrix < BRT_EXPERT_MATRICES;
    model->homes[index] = (brt_tensor_home){slot_of(model, name), is_expert ? matrix : -1,
                                            name.block >= 0 && name.role >= ROLE_FFN_UP &&
                                                name.role <= ROLE_FFN_DOWN};
    model->has_experts |= is_expert;

    brt_layer *layer = name.block >= 0 ? &model->layers[name.block] : model->outer;
    const brt_tensor **held = name.is_bias ? &layer->biases[name.role] : &layer->weights[name.role];
    if (*held && !strcmp((*held)->name, tensor->name)) {
        return brt_fail(error, BERTH_BAD_FILE, "%s: the tensor %s occurs twice", path,
                        tensor->name);
    }
    if (!name.is_scale && (!*held || (*held)->bytes < tensor->bytes)) {
        *held = tensor;
    }
    return BERTH_OK;
}

/* A tensor that the layer's other tensors call for and that it lacks, or ROLE_OTHER. */
static brt_role missing_role(const brt_layer *layer) {
    static const brt_role needs[][2] = {
        {ROLE_FFN_UP, ROLE_FFN_DOWN},         {ROLE_FFN_DOWN, ROLE_FFN_UP},
        {ROLE_EXPERTS_UP, ROLE_EXPERTS_DOWN}, {ROLE_EXPERTS_DOWN, ROLE_EXPERTS_UP},
        {ROLE_EXPERTS_UP, ROLE_ROUTER},       {ROLE_ATTN_K, ROLE_ATTN_Q},
        {ROLE_ATTN_Q, ROLE_ATTN_OUTPUT},      {ROLE_SSM_IN, ROLE_SSM_OUT},
    };
    for (size_t i = 0; i < BRT_LENGTH(needs); i++) {
        if (layer->weights[needs[i][0]] && !layer->weights[needs[i][1]]) {
            return needs[i][1];
        }
    }
    for (int role = 0; role < ROLE_COUNT; role++) {
        if (layer->weights[role]) {
            return ROLE_OTHER;
        }
    }
    return ROLE_ATTN_NORM;
}

static berth_status file_tensors(brt_model *model, const char *path, berth_error *error) {
    model->layers = BRT_NEW_ZEROED(brt_layer, model->blocks + 1);
    model->homes = BRT_NEW(brt_tensor_home, model->file.tensor_count);
    if (!model->layers || !model->homes) {
        return brt_no_memory(error, "the model's layers");
    }
    model->outer = &model->layers[model->blocks];
    berth_status status = BERTH_OK;
    for (int i = 0; i < model->file.tensor_count && !status; i++) {
        status = file_tensor(model, i, path, error);
    }
    return status;
}

static berth_status check_layers(const brt_model *model, const char *path, berth_error *error) {
    const brt_key *hidden = brt_model_key(model, "feed_forward_length");
    bool only_predicts = model->has_predictors && missing_role(model->layers) == ROLE_ATTN_NORM;
    /* Berth cannot tell what a layer of an unknown architecture needs. */
    if (only_predicts || (model->traits & BRT_APPROXIMATE)) {
        return BERTH_OK;
    }
    for (int i = 0; i < model->layer_count; i++) {
        brt_role missing = missing_role(&model->layers[i]);
        bool is_pruned = missing == ROLE_ATTN_NORM && hidden && hidden->items &&
                         i < hidden->integer && hidden->items[i] == 0;
        if (missing != ROLE_OTHER && !is_pruned) {
            return brt_fail(error, BERTH_BAD_FILE,
                            "%s is not a whole model: the tensor blk.%d.%s.weight is missing", path,
                            i, brt_role_name(missing));
        }
    }
    return BERTH_OK;
}

berth_status brt_model_read(const char *name, brt_opener *remote, brt_model *model,
                            berth_error *error) {
    char path[PATH_MAX];
    berth_status status = brt_locate_model(name, "model", path, error);
    status = status ? status : brt_gguf_read_parts(path, remote, &model->file, error);
    status = status ? status : identify(model, path, error);
    status = status ? status : tie_head(model, path, error);
    status = status ? status : file_tensors(model, path, error);
    status = status ? status : brt_model_read_sizes(model, path, error);
    status = status ? status : check_layers(model, path, error);
    if (status) {
        return status;
    }
    if (model->file.absent_bytes) {
        brt_log(BERTH_LOG_WARNING,
                "%s still lacks %" PRId64 " MiB of weights; its header is enough "
                "to plan with",
                name, brt_divide_up(model->file.absent_bytes, BRT_MIB));
    }
    return BERTH_OK;
}

void brt_model_free(brt_model *model) {
    brt_gguf_free(&model->file);
    brt_free(model->layers);
    brt_free(model->homes);
}

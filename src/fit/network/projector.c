/* Each encoder in a projector is a transformer over patches, with no cache. */
#include "fit/network/projector.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/words.h"
#include "fit/model/locate.h"
#include "fit/network/builder.h"

#include <stdio.h>
#include <string.h>

/* llama.cpp reserves for 30 seconds of sound. */
enum { SOUND_PATCHES = 1500 };
enum { LARGEST_SIZE = 1 << 16, COLOURS = 3 };

/* For an encoder that takes images of any size, it reserves for a square of tokens, each of which
 * is a square of patches. */
static const struct {
    const char *type_prefix;
    int tokens_across;
    int patches_across; /* unless the file says */
} flexible_encoders[] = {
    {"qwen", 46, 2},       {"glm4v", 46, 2},     {"dots_ocr", 46, 2},   {"hunyuanvl", 32, 2},
    {"hunyuanocr", 28, 2}, {"paddleocr", 28, 2}, {"gemma4v", 16, 3},    {"kimivl", 16, 2},
    {"youtuvl", 16, 2},    {"pixtral", 16, 1},   {"lightonocr", 16, 1}, {"phi4", 16, 1},
};

typedef struct {
    int64_t patches;
    int64_t patch_floats;
    int64_t width;
    int64_t hidden;
    bool gated;
    bool masked; /* some layers attend within windows */
} encoder;

static int64_t size_key(const brt_gguf *file, const char *sense, const char *suffix,
                        int64_t otherwise) {
    char name[64];
    snprintf(name, sizeof name, "clip.%s.%s", sense, suffix);
    return brt_min(brt_max(brt_gguf_integer(file, name, otherwise), 0), LARGEST_SIZE);
}

static encoder describe(const brt_gguf *file, const char *sense) {
    char gate[32];
    snprintf(gate, sizeof gate, "%c.blk.0.ffn_gate.weight", *sense);
    return (encoder){.width = size_key(file, sense, "embedding_length", 0),
                     .hidden = size_key(file, sense, "feed_forward_length", 0),
                     .gated = brt_gguf_tensor(file, gate),
                     .masked = size_key(file, sense, "n_wa_pattern", 0) > 0};
}

static encoder describe_vision(const brt_gguf *file) {
    const brt_key *key = brt_gguf_key(file, "clip.projector_type");
    key = key ? key : brt_gguf_key(file, "clip.vision.projector_type");
    const char *type = key ? key->text : "";
    int64_t patch = brt_max(size_key(file, "vision", "patch_size", 0), 1);
    int64_t side = size_key(file, "vision", "image_size", 0) / patch;
    for (size_t i = 0; i < BRT_LENGTH(flexible_encoders); i++) {
        if (brt_after(type, flexible_encoders[i].type_prefix)) {
            int64_t merged = size_key(file, "vision", "projector.scale_factor",
                                      flexible_encoders[i].patches_across);
            side = flexible_encoders[i].tokens_across *
                   size_key(file, "vision", "spatial_merge_size", merged);
        }
    }
    encoder e = describe(file, "vision");
    e.patch_floats = COLOURS * patch * patch;
    e.patches = side * side;
    return e;
}

static encoder describe_sound(const brt_gguf *file) {
    encoder e = describe(file, "audio");
    e.patch_floats = 2 * size_key(file, "audio", "num_mel_bins", 0);
    e.patches = SOUND_PATCHES;
    return e;
}

static brt_value encoder_layer(brt_builder *b, const encoder *e, brt_value x, brt_value mask) {
    brt_value normalised = ELEMENTWISE(b, x, 0);
    brt_value queries = FRESH(b, e->width, normalised);
    brt_value keys = FRESH(b, e->width, normalised);
    brt_value values = FRESH(b, e->width, normalised);
    run(b, queries);
    run(b, keys);
    run(b, values);
    brt_value mixed = FRESH(b, e->width, queries, FRESH(b, e->width / 2, keys),
                            FRESH(b, e->width / 2, values), mask);
    x = ELEMENTWISE(b, FRESH(b, e->width, mixed), x);
    normalised = ELEMENTWISE(b, x, 0);
    brt_value hidden = FRESH(b, e->hidden, normalised);
    if (e->gated) {
        hidden = FRESH(b, e->hidden, FRESH(b, e->hidden, normalised), hidden);
    }
    return ELEMENTWISE(b, x, FRESH(b, e->width, hidden));
}

/* The layers are alike, so a few show every way that their buffers fall. */
static int64_t compute_bytes(const encoder *e, brt_dag *scratch) {
    enum { LAYERS = 8 };
    if (e->patches == 0 || e->width == 0 || !brt_dag_start(scratch)) {
        return 0;
    }
    brt_builder builder = {.graph = scratch, .tokens = e->patches};
    brt_builder *b = &builder;
    brt_value patches = FRESH(b, e->patch_floats / 2, input(b, token_bytes(b, e->patch_floats)));
    brt_value embedding = brt_dag_resident(scratch, NODE_WEIGHT, 0, 0, 0);
    brt_value x = FRESH(b, e->width, FRESH(b, e->width, patches, embedding));
    brt_value mask = e->masked ? FRESH(b, e->patches / 2, input(b, token_bytes(b, e->patches))) : 0;
    for (int i = 0; i < LAYERS; i++) {
        x = encoder_layer(b, e, x, mask);
    }
    run(b, x);
    int64_t buffers[2] = {0};
    brt_dag_measure(scratch, 1, false, buffers);
    return buffers[0];
}

berth_status brt_size_projector(const char *name, brt_opener *remote, brt_gguf *file,
                                brt_dag *scratch, brt_bytes *bytes, berth_error *error) {
    char path[PATH_MAX];
    berth_status status = brt_locate_model(name, "projector", path, error);
    status = status ? status : brt_gguf_read_parts(path, remote, file, error);
    encoder vision = describe_vision(file);
    encoder sound = describe_sound(file);
    if (!status && (file->tensor_bytes == 0 || (vision.width == 0 && sound.width == 0))) {
        status = brt_fail(error, BERTH_BAD_FILE, "%s is not a projector: it has no %s", path,
                          file->tensor_bytes ? "clip.vision or clip.audio keys" : "tensors");
    }
    if (!status) {
        *bytes = (brt_bytes){.model = file->tensor_bytes,
                             .compute =
                                 compute_bytes(&vision, scratch) + compute_bytes(&sound, scratch)};
    }
    return status;
}

/* A GGUF header with a model's hyperparameters and the tensors of all its parts. */
#include "base/memory.h"
#include "base/numbers.h"
#include "fit/model/gguf.h"

#include <string.h>

enum { VERSION = 3, TYPE_U32 = 4, TYPE_STRING = 8, ADDED_KEYS = 2 };

static void put_number(FILE *stream, uint64_t value, size_t bytes) {
    fwrite(&value, 1, bytes, stream);
}

static void put_string(FILE *stream, const char *text) {
    put_number(stream, strlen(text), 8);
    fputs(text, stream);
}

/* With no tokens to count, llama.cpp reads the vocabulary's size from a key. */
static void put_empty_vocabulary(const brt_gguf *gguf, FILE *stream) {
    const brt_key *architecture = brt_gguf_key(gguf, "general.architecture");
    const brt_tensor *embeddings = brt_gguf_tensor(gguf, "token_embd.weight");
    char name[sizeof gguf->keys->name];
    snprintf(name, sizeof name, "%s.vocab_size", architecture ? architecture->text : "");
    put_string(stream, name);
    put_number(stream, TYPE_U32, 4);
    put_number(stream, embeddings ? embeddings->shape[1] : 0, 4);
    put_string(stream, "tokenizer.ggml.model");
    put_number(stream, TYPE_STRING, 4);
    put_string(stream, "none");
}

int64_t brt_gguf_write_stand_in(const brt_gguf *gguf, int tensor_count, FILE *stream) {
    fputs("GGUF", stream);
    put_number(stream, VERSION, 4);
    put_number(stream, tensor_count, 8);
    put_number(stream, gguf->sizing_key_count + ADDED_KEYS, 8);
    fwrite(gguf->sizing_keys.items, 1, (size_t)gguf->sizing_keys.count, stream);
    put_empty_vocabulary(gguf, stream);
    int64_t offset = 0;
    for (const brt_tensor *each = gguf->tensors; each < gguf->tensors + tensor_count; each++) {
        put_string(stream, each->name);
        put_number(stream, BRT_LENGTH(each->shape), 4);
        fwrite(each->shape, 1, sizeof each->shape, stream);
        put_number(stream, brt_type_number(each->type), 4);
        put_number(stream, offset, 8);
        offset += brt_round_up(each->bytes, BRT_DEFAULT_ALIGNMENT);
    }
    return brt_round_up(ftell(stream), BRT_DEFAULT_ALIGNMENT) + offset;
}

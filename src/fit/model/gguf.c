#include "fit/model/gguf.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/words.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { U8, I8, U16, I16, U32, I32, F32, BOOLEAN, STRING, ARRAY, U64, I64, F64, VALUE_TYPES };

/* The size of each type of value, or for a string or an array the least that it can take. */
static const int value_bytes[VALUE_TYPES] = {1, 1, 2, 2, 4, 4, 4, 1, 8, 12, 8, 8, 8};

enum { LEAST_KEY_BYTES = 13, LEAST_TENSOR_BYTES = 24, DEEPEST_ARRAY = 8 };

/* Hyperparameters take a thousandth of this. */
enum { MOST_SIZING_BYTES = 1 << 20 };

/* The first failure sticks, and reads after it give zeros, so callers check only in loops. */
typedef struct {
    brt_source source;
    int64_t at;
    char place[160]; /* what is being read, for messages */
    berth_status status;
    berth_error *error;
    int64_t window_start;
    int64_t window_end;
    unsigned char window[32768];
} reader;

BRT_PRINTF(2) static void refuse(reader *r, const char *format, ...) {
    if (r->status) {
        return;
    }
    char cause[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    r->status = brt_fail(r->error, BERTH_BAD_FILE, "%s: %s%s", r->source.name, r->place, cause);
}

/* Whether the file can still hold `count` items of at least this size. */
static bool holds(reader *r, uint64_t count, int item_bytes, const char *items) {
    if (count > (uint64_t)(r->source.size - r->at) / item_bytes) {
        refuse(r,
               "the file ends at byte %" PRId64 ", too soon for %" PRIu64 " %s; it is damaged, "
               "or its header is not all downloaded",
               r->source.size, count, items);
    } else if (r->at + (int64_t)count * item_bytes > BRT_MOST_HEADER_MIB * BRT_MIB) {
        refuse(r, "%" PRIu64 " %s take the header past the limit of %d MiB", count, items,
               BRT_MOST_HEADER_MIB);
    }
    return !r->status;
}

static void skip(reader *r, uint64_t bytes) {
    if (holds(r, bytes, 1, "more bytes")) {
        r->at += (int64_t)bytes;
    }
}

/* The next few bytes, which last until the next read. */
static const unsigned char *take(reader *r, int bytes) {
    int64_t start = r->at;
    skip(r, bytes);
    if (!r->status && r->at > r->window_end) {
        int64_t got = brt_min(sizeof r->window, r->source.size - start);
        r->status = r->source.read(&r->source, start, r->window, got, r->error);
        r->window_start = start;
        r->window_end = start + got;
    }
    return r->status ? memset(r->window, 0, bytes) : r->window + (start - r->window_start);
}

/* Berth's hosts are little-endian, like the format. */
static uint64_t read_unsigned(reader *r, int bytes) {
    uint64_t value = 0;
    memcpy(&value, take(r, bytes), bytes);
    return value;
}

/* Keeps as much of a string as `text` has room for, and returns its whole length. */
static uint64_t read_string(reader *r, char *text, int room) {
    uint64_t length = read_unsigned(r, 8);
    int kept = 0;
    if (holds(r, length, 1, "bytes of text")) {
        kept = (int)brt_min((int64_t)length, room - 1);
        const unsigned char *bytes = take(r, kept);
        for (int i = 0; i < kept; i++) {
            text[i] = (char)(bytes[i] >= ' ' && bytes[i] <= '~' ? bytes[i] : '?');
        }
        skip(r, length - kept);
    }
    text[kept] = '\0';
    return length;
}

static int read_value_type(reader *r) {
    uint64_t type = read_unsigned(r, 4);
    if (type >= VALUE_TYPES) {
        refuse(r, "%" PRIu64 " is not a type of value", type);
        return U8;
    }
    return (int)type;
}

static bool is_integer(int type) {
    return type != F32 && type != F64 && type != STRING && type != ARRAY;
}

static int64_t read_integer(reader *r, int type) {
    uint64_t bits = read_unsigned(r, value_bytes[type]);
    return type == I8    ? (int8_t)bits
           : type == I16 ? (int16_t)bits
           : type == I32 ? (int32_t)bits
                         : (int64_t)bits;
}

static double read_real(reader *r, int type) {
    union {
        uint64_t bits;
        float narrow;
        double wide;
    } value = {read_unsigned(r, value_bytes[type])};
    return type == F32 ? value.narrow : value.wide;
}

static void skip_items(reader *r, int type, uint64_t count, int depth) {
    if (!holds(r, count, value_bytes[type], "array items")) {
        return;
    }
    if (type != STRING && type != ARRAY) {
        skip(r, count * value_bytes[type]);
        return;
    }
    if (depth == DEEPEST_ARRAY) {
        refuse(r, "arrays are nested past the limit of %d", DEEPEST_ARRAY);
    }
    for (uint64_t i = 0; i < count && !r->status; i++) {
        if (type == STRING) {
            skip(r, read_unsigned(r, 8));
        } else {
            int inner = read_value_type(r);
            skip_items(r, inner, read_unsigned(r, 8), depth + 1);
        }
    }
}

/* Tables are never sized by a claim beyond the limits, which keep them under 8 MiB. */
static void *resize(reader *r, void *table, int64_t count, size_t item_bytes) {
    void *resized = r->status ? NULL : brt_reallocate(table, count, item_bytes);
    if (!resized && !r->status) {
        r->status = brt_no_memory(r->error, "the model's header");
    }
    return resized ? resized : table;
}

static void read_array(reader *r, brt_key *key) {
    int type = read_value_type(r);
    uint64_t count = read_unsigned(r, 8);
    key->integer = (int64_t)count;
    if (!is_integer(type) || count > BRT_MOST_LAYERS) {
        skip_items(r, type, count, 1);
    } else if (holds(r, count, value_bytes[type], "array items")) {
        key->items = resize(r, NULL, key->integer, sizeof *key->items);
        for (uint64_t i = 0; i < count && !r->status; i++) {
            key->items[i] = read_integer(r, type);
        }
    }
}

static void read_key(reader *r, brt_key *key, int number) {
    *key = (brt_key){.kind = BRT_KEY_INTEGER};
    snprintf(r->place, sizeof r->place, "key %d: ", number);
    if (read_string(r, key->name, sizeof key->name) == 0) {
        refuse(r, "it has no name");
    }
    snprintf(r->place, sizeof r->place, "key %s: ", key->name);
    int type = read_value_type(r);
    if (type == ARRAY) {
        key->kind = BRT_KEY_ARRAY;
        read_array(r, key);
    } else if (type == STRING) {
        key->kind = BRT_KEY_TEXT;
        read_string(r, key->text, sizeof key->text);
    } else if (is_integer(type)) {
        key->integer = read_integer(r, type);
    } else {
        key->kind = BRT_KEY_REAL;
        key->real = read_real(r, type);
    }
}

static bool bears_on_size(const brt_key *key) {
    bool is_list_or_text = key->kind == BRT_KEY_ARRAY || key->kind == BRT_KEY_TEXT;
    const char *last_word = strrchr(key->name, '.');
    return !(is_list_or_text && brt_after(key->name, "tokenizer.")) &&
           !brt_after(key->name, "split.") && strcmp(key->name, "general.alignment") != 0 &&
           !(last_word && !strcmp(last_word, ".vocab_size"));
}

/* Copies the key that was just read, which began at `start`. */
static void keep_for_stand_in(reader *r, brt_gguf *gguf, int64_t start) {
    int64_t bytes = r->at - start;
    if (r->status || gguf->sizing_keys.count + bytes > MOST_SIZING_BYTES) {
        return;
    }
    char *copy = BRT_EXTEND(&gguf->sizing_keys, char, bytes);
    r->status = copy ? r->source.read(&r->source, start, copy, bytes, r->error)
                     : brt_no_memory(r->error, "the model's header");
    gguf->sizing_key_count++;
}

static void read_shape(reader *r, brt_tensor *tensor) {
    uint64_t rank = read_unsigned(r, 4);
    if (rank > BRT_LENGTH(tensor->shape)) {
        refuse(r, "it has %" PRIu64 " dimensions, and GGUF allows 4", rank);
    }
    for (uint64_t i = 0; i < BRT_LENGTH(tensor->shape); i++) {
        uint64_t length = i < rank ? read_unsigned(r, 8) : 1;
        if (length > INT32_MAX) {
            refuse(r, "a dimension of %" PRIu64 " is past the limit of %d", length, INT32_MAX);
        }
        tensor->shape[i] = r->status ? 0 : (int64_t)length;
    }
}

/* Returns where the tensor's data ends, from the start of all data. */
static int64_t read_tensor(reader *r, brt_tensor *tensor, int number) {
    snprintf(r->place, sizeof r->place, "tensor %d: ", number);
    uint64_t length = read_string(r, tensor->name, sizeof tensor->name);
    if (length == 0 || length >= sizeof tensor->name) {
        refuse(r, "its name has %" PRIu64 " bytes, and GGUF allows 1 to 63", length);
    }
    snprintf(r->place, sizeof r->place, "tensor %s: ", tensor->name);
    read_shape(r, tensor);
    uint32_t type = (uint32_t)read_unsigned(r, 4);
    uint64_t offset = read_unsigned(r, 8);
    const int64_t *shape = tensor->shape;
    tensor->type = brt_type_numbered(type);
    if (!tensor->type) {
        refuse(r, "type %" PRIu32 " is withdrawn, or newer than Berth", type);
        return 0;
    }
    if (shape[0] % tensor->type->block) {
        refuse(r, "a row of %" PRId64 " is not whole blocks of %s", shape[0], tensor->type->name);
    }
    tensor->bytes = brt_product(brt_product(brt_type_bytes(tensor->type, shape[0]), shape[1]),
                                brt_product(shape[2], shape[3]));
    return brt_min((int64_t)(offset & INT64_MAX), BRT_LARGEST_BUFFER) + tensor->bytes;
}

static void read_signature(reader *r) {
    static const struct {
        const char *start;
        const char *kind;
    } look_alikes[] = {
        {"vers", "a Git LFS pointer; fetch the file that it stands for"},
        {"<!DO", "a web page; download the file itself"},
        {"<!do", "a web page; download the file itself"},
        {"<htm", "a web page; download the file itself"},
        {"tjgg", "in the older GGJT format; convert it"},
        {"lmgg", "in the older GGML format; convert it"},
        {"\x1f\x8b", "compressed with gzip; unpack it"},
        {"PK", "a zip archive or a PyTorch checkpoint"},
    };
    char magic[5] = "";
    memcpy(magic, take(r, (int)brt_min(r->source.size, 4)), brt_min(r->source.size, 4));
    for (size_t i = 0; i < BRT_LENGTH(look_alikes); i++) {
        if (brt_after(magic, look_alikes[i].start)) {
            refuse(r, "not a GGUF file: it seems to be %s", look_alikes[i].kind);
        }
    }
    if (strcmp(magic, "GGUF") != 0) {
        refuse(r, "not a GGUF file: it %s",
               r->source.size ? "does not start with GGUF" : "is empty");
    }
    uint32_t version = (uint32_t)read_unsigned(r, 4);
    if (version && !(version & 0xffff)) {
        refuse(r, "the file is big-endian, and llama.cpp on this kind of host cannot load it");
    } else if (version != 2 && version != 3) {
        refuse(r, "GGUF version %" PRIu32 " is not supported; 2 and 3 are", version);
    }
}

static int read_count(reader *r, int most, int least_bytes, const char *items) {
    uint64_t count = read_unsigned(r, 8);
    if (holds(r, count, least_bytes, items) && count > (uint64_t)most) {
        refuse(r, "%" PRIu64 " %s are past the limit of %d", count, items, most);
    }
    return r->status ? 0 : (int)count;
}

static void read_header(reader *r, brt_gguf *gguf, brt_gguf *keys) {
    read_signature(r);
    int tensors =
        read_count(r, BRT_MOST_TENSORS - gguf->tensor_count, LEAST_TENSOR_BYTES, "tensors");
    int key_count = read_count(r, BRT_MOST_KEYS, LEAST_KEY_BYTES, "keys");

    keys->keys = resize(r, NULL, key_count, sizeof *keys->keys);
    for (keys->key_count = 0; keys->key_count < key_count && !r->status; keys->key_count++) {
        int64_t start = r->at;
        read_key(r, &keys->keys[keys->key_count], keys->key_count + 1);
        if (bears_on_size(&keys->keys[keys->key_count])) {
            keep_for_stand_in(r, keys, start);
        }
    }
    r->place[0] = '\0';
    int64_t alignment = brt_gguf_integer(keys, "general.alignment", BRT_DEFAULT_ALIGNMENT);
    if (alignment < 1 || alignment > UINT32_MAX || (alignment & (alignment - 1))) {
        refuse(r, "general.alignment is %" PRId64 ", not a 32-bit power of two", alignment);
    }

    gguf->tensors = resize(r, gguf->tensors, gguf->tensor_count + tensors, sizeof *gguf->tensors);
    int64_t data_bytes = 0;
    for (int i = 0; i < tensors && !r->status; i++) {
        brt_tensor tensor = {.bytes = 0};
        data_bytes = brt_max(data_bytes, read_tensor(r, &tensor, i + 1));
        gguf->tensors[gguf->tensor_count++] = tensor;
        gguf->tensor_bytes += tensor.bytes;
        if (brt_max(data_bytes, gguf->tensor_bytes) >= BRT_LARGEST_BUFFER) {
            refuse(r, "it takes the weights past the limit of 16 TiB");
        }
    }
    if (!r->status) {
        int64_t present = brt_max(r->source.size - brt_round_up(r->at, alignment), 0);
        gguf->absent_bytes += brt_max(data_bytes - present, 0);
    }
}

berth_status brt_gguf_read(const char *path, brt_opener *remote, brt_gguf *gguf,
                           berth_error *error) {
    reader r = {.error = error};
    berth_status status = brt_open_source(path, remote, &r.source, error);
    if (status) {
        return status;
    }
    brt_gguf unwanted = {0};
    read_header(&r, gguf, gguf->keys ? &unwanted : gguf);
    brt_gguf_free(&unwanted);
    r.source.close(&r.source);
    return r.status;
}

void brt_gguf_free(brt_gguf *gguf) {
    for (int i = 0; i < gguf->key_count; i++) {
        brt_free(gguf->keys[i].items);
    }
    brt_free(gguf->keys);
    brt_free(gguf->tensors);
    brt_list_free(&gguf->sizing_keys);
    *gguf = (brt_gguf){0};
}

const brt_key *brt_gguf_key(const brt_gguf *gguf, const char *name) {
    for (int i = 0; i < gguf->key_count; i++) {
        if (!strcmp(gguf->keys[i].name, name)) {
            return &gguf->keys[i];
        }
    }
    return NULL;
}

const brt_tensor *brt_gguf_tensor(const brt_gguf *gguf, const char *name) {
    for (int i = 0; i < gguf->tensor_count; i++) {
        if (!strcmp(gguf->tensors[i].name, name)) {
            return &gguf->tensors[i];
        }
    }
    return NULL;
}

int64_t brt_gguf_integer(const brt_gguf *gguf, const char *name, int64_t otherwise) {
    const brt_key *key = brt_gguf_key(gguf, name);
    return key && key->kind == BRT_KEY_INTEGER ? key->integer : otherwise;
}

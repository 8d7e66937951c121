#include "fit/header.h"

#include "base/numbers.h"
#include "fit/model/types.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { ALIGNMENT = 32 };

typedef struct {
    char bytes[1 << 24];
    size_t length;
    uint64_t count;
} section;

static section keys, tensors;
static int64_t data_bytes;
static const char *omitted = "";

static void append(section *to, const void *bytes, size_t length) {
    assert_true(to->length + length <= sizeof to->bytes);
    memcpy(to->bytes + to->length, bytes, length);
    to->length += length;
}

static void append_number(section *to, uint64_t value, int bytes) {
    append(to, &value, bytes);
}

static void append_string(section *to, const char *text) {
    append_number(to, strlen(text), 8);
    append(to, text, strlen(text));
}

void start_header(void) {
    keys.length = keys.count = tensors.length = tensors.count = 0;
    data_bytes = 0;
}

void start_key(const char *name, int type) {
    keys.count++;
    append_string(&keys, name);
    append_number(&keys, type, 4);
}

void put_value(uint64_t value, int bytes) {
    append_number(&keys, value, bytes);
}

void put_string(const char *text) {
    append_string(&keys, text);
}

void put_integer(const char *name, uint32_t value) {
    if (strcmp(name, omitted) != 0) {
        start_key(name, U32);
        put_value(value, 4);
    }
}

void put_text(const char *name, const char *text) {
    if (strcmp(name, omitted) != 0) {
        start_key(name, STRING);
        put_string(text);
    }
}

void put_tensor(const char *name, int type, const int64_t *shape) {
    if (!strcmp(name, omitted)) {
        return;
    }
    int rank = 0;
    int64_t elements = 1;
    while (shape[rank]) {
        elements = brt_product(elements, shape[rank++]);
    }
    tensors.count++;
    append_string(&tensors, name);
    append_number(&tensors, rank, 4);
    append(&tensors, shape, rank * sizeof *shape);
    append_number(&tensors, type, 4);
    append_number(&tensors, data_bytes, 8);
    if (brt_type_numbered(type) && elements < BRT_LARGEST_BUFFER) {
        data_bytes += brt_round_up(brt_type_bytes(brt_type_numbered(type), elements), ALIGNMENT);
    }
}

void omit(const char *name) {
    omitted = name;
}

int64_t header_bytes(void) {
    return AT_FIRST_KEY + (int64_t)(keys.length + tensors.length);
}

const char *save_header(const char *name) {
    const char *path = scratch_path(name);
    FILE *stream = fopen(path, "w");
    assert_non_null(stream);
    fwrite("GGUF\3\0\0", 1, AT_TENSOR_COUNT, stream);
    fwrite(&tensors.count, 8, 1, stream);
    fwrite(&keys.count, 8, 1, stream);
    fwrite(keys.bytes, 1, keys.length, stream);
    fwrite(tensors.bytes, 1, tensors.length, stream);
    assert_int_equal(fclose(stream), 0);
    assert_int_equal(truncate(path, brt_round_up(header_bytes(), ALIGNMENT) + data_bytes), 0);
    omitted = "";
    return path;
}

void patch_file(const char *path, int64_t at, uint64_t value, int bytes) {
    int descriptor = open(path, O_WRONLY);
    assert_int_equal(pwrite(descriptor, &value, bytes, at), bytes);
    close(descriptor);
}

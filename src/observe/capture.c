#include "observe/capture.h"

#include "observe/anonymise.h"
#include "observe/text.h"
#include "os/file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { CAPTURE_VERSION = 1, LARGEST_MIB = 4 };

typedef struct {
    FILE *stream;
    size_t bytes;
} counted_stream;

static size_t read_some(void *buffer, size_t room, void *context) {
    counted_stream *input = context;
    size_t bytes = fread(buffer, 1, room, input->stream);
    if (input->bytes == 0 && bytes >= 3 && !memcmp(buffer, "\xef\xbb\xbf", 3)) {
        memset(buffer, ' ', 3);
    }
    input->bytes += bytes;
    return input->bytes > (size_t)LARGEST_MIB << 20 ? 0 : bytes;
}

static berth_status take_facts(const char *path, json_t *document, brt_facts *facts,
                               berth_error *error) {
    const json_t *version = json_object_get(document, "capture");
    json_t *map = json_object_get(document, "facts");
    if (json_is_integer(version) && json_integer_value(version) != CAPTURE_VERSION) {
        return brt_fail(error, BERTH_BAD_FILE, "%s is a version %lld capture; Berth %s reads %d",
                        path, json_integer_value(version), BERTH_VERSION, CAPTURE_VERSION);
    }
    if (!json_is_integer(version) || !json_is_object(map)) {
        return brt_fail(error, BERTH_BAD_FILE, "%s is not a capture: make one with 'berth capture'",
                        path);
    }
    if (json_object_size(map) > BRT_MOST_FACTS) {
        return brt_fail(error, BERTH_BAD_FILE, "%s holds more than %d facts", path, BRT_MOST_FACTS);
    }
    const char *key;
    json_t *value;
    json_object_foreach (map, key, value) {
        if (!json_is_string(value) || strlen(key) >= BRT_KEY_BYTES ||
            json_string_length(value) >= BRT_VALUE_BYTES) {
            char name[64];
            brt_copy_line(name, sizeof name, key);
            return brt_fail(error, BERTH_BAD_FILE,
                            "%s: the fact \"%s\" must be text of under %d bytes, with a name of "
                            "under %d",
                            path, name, BRT_VALUE_BYTES, BRT_KEY_BYTES);
        }
        brt_set_fact(facts, "", key, json_string_value(value));
    }
    return BERTH_OK;
}

berth_status brt_read_capture(const char *path, brt_facts *facts, berth_error *error) {
    counted_stream input = {.stream = fopen(path, "re")};
    json_error_t fault;
    json_t *document =
        input.stream ? json_load_callback(read_some, &input, JSON_REJECT_DUPLICATES, &fault) : NULL;
    berth_status status;
    if (!input.stream || ferror(input.stream)) {
        status = brt_fail(error, BERTH_BAD_FILE, "cannot read %s: %s", path, strerror(errno));
    } else if (input.bytes > (size_t)LARGEST_MIB << 20) {
        status = brt_fail(error, BERTH_BAD_FILE, "%s is larger than a capture may be, %d MiB", path,
                          LARGEST_MIB);
    } else if (!document) {
        brt_copy_line(fault.text, sizeof fault.text, fault.text);
        status = brt_fail(error, BERTH_BAD_FILE, "%s:%d: not a capture, which is JSON in UTF-8: %s",
                          path, fault.line, fault.text);
    } else {
        status = take_facts(path, document, facts, error);
    }
    json_decref(document);
    if (input.stream) {
        fclose(input.stream);
    }
    return status;
}

/* The facts that hold a path, or whatever a library chose to say. */
static bool is_free_text(const char *key) {
    const char *slash = strrchr(key, '/');
    return slash && brt_lists("message output library rocblas", slash + 1);
}

json_t *brt_capture_as_json(const brt_facts *facts) {
    json_t *document =
        json_pack("{s:i, s:s, s:{}}", "capture", CAPTURE_VERSION, "berth", BERTH_VERSION, "facts");
    json_t *map = json_object_get(document, "facts");
    for (int i = 0; i < facts->count; i++) {
        const char *entry = facts->entries[i];
        const char *value = brt_entry_value(entry);
        char anonymous[BRT_VALUE_BYTES];
        if (brt_after(entry, "process/") && !strcmp(strrchr(entry, '/'), "/name")) {
            continue;
        }
        if (is_free_text(entry)) {
            brt_anonymise(anonymous, sizeof anonymous, value);
            value = anonymous;
        }
        if (json_object_set_new(map, entry, json_string(value)) != 0) {
            json_decref(document);
            return NULL;
        }
    }
    return document;
}

static void write_document(FILE *stream, const void *document) {
    json_dumpf(document, stream, JSON_INDENT(2));
    fputc('\n', stream);
}

berth_status brt_write_capture(const char *path, const brt_facts *facts, berth_error *error) {
    json_t *document = brt_capture_as_json(facts);
    berth_status status = document ? brt_write_file(path, write_document, document, error)
                                   : brt_no_memory(error, "the capture");
    json_decref(document);
    return status;
}

#include "sparse/analysis/order/saved.h"

#include "base/error.h"
#include "base/memory.h"
#include "os/file.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <zlib.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the file holds numbers as memory does");

#define MAGIC "berth-order\n"
#define REMEDY "; save the ordering again"
enum { VERSION = 1 };

/* The n unknowns follow, in pivot order. */
typedef struct {
    char magic[sizeof MAGIC - 1];
    uint32_t version;
    int32_t n;
    int32_t entries;
    uint32_t starts_crc;
    uint32_t rows_crc;
    uint32_t order_crc;
    uint32_t header_crc; /* of the fields above */
} header;

typedef struct {
    header head;
    const int32_t *order;
} content;

static uint32_t crc_of(const void *bytes, size_t count) {
    return (uint32_t)crc32_z(0, bytes, count);
}

static uint32_t crc_of_indices(const int32_t *indices, int32_t count) {
    return crc_of(indices, (size_t)count * sizeof *indices);
}

static header describe(const brt_pattern *pattern) {
    header head = {.version = VERSION,
                   .n = pattern->n,
                   .entries = pattern->entries,
                   .starts_crc = crc_of_indices(pattern->colptr, pattern->n),
                   .rows_crc = crc_of_indices(pattern->rows, pattern->entries)};
    memcpy(head.magic, MAGIC, sizeof head.magic);
    return head;
}

static void write_content(FILE *stream, const void *saved) {
    const content *file = saved;
    fwrite(&file->head, sizeof file->head, 1, stream);
    if (file->head.n > 0) {
        fwrite(file->order, sizeof *file->order, (size_t)file->head.n, stream);
    }
}

berth_status brt_save_ordering(const char *path, const brt_pattern *pattern, const int32_t *order,
                               berth_error *error) {
    content file = {describe(pattern), order};
    file.head.order_crc = crc_of_indices(order, pattern->n);
    file.head.header_crc = crc_of(&file.head, offsetof(header, header_crc));
    return brt_write_file(path, write_content, &file, error);
}

static berth_status cannot_read(const char *path, berth_error *error) {
    return brt_fail(error, BERTH_BAD_FILE, "cannot read %s: %s", path, strerror(errno));
}

static berth_status damaged(const char *path, const char *fault, berth_error *error) {
    return brt_fail(error, BERTH_BAD_FILE, "%s is damaged: %s" REMEDY, path, fault);
}

static berth_status read_header(FILE *stream, const char *path, header *head, berth_error *error) {
    *head = (header){0};
    size_t bytes = fread(head, 1, sizeof *head, stream);
    if (ferror(stream)) {
        return cannot_read(path, error);
    }
    if (memcmp(head->magic, MAGIC, sizeof head->magic) != 0) {
        return brt_fail(error, BERTH_BAD_FILE, "%s is not an ordering that Berth saved", path);
    }
    if (bytes < sizeof *head) {
        return damaged(path, "it ends early", error);
    }
    if (head->version != VERSION) {
        return brt_fail(
            error, BERTH_BAD_FILE,
            "%s is an ordering of format version %u, but this Berth reads version %d" REMEDY, path,
            head->version, VERSION);
    }
    if (head->header_crc != crc_of(head, offsetof(header, header_crc))) {
        return damaged(path, "its checksum is wrong", error);
    }
    return BERTH_OK;
}

static berth_status check_pattern(const header *head, const brt_pattern *pattern, const char *path,
                                  berth_error *error) {
    header ours = describe(pattern);
    if (head->n != ours.n || head->entries != ours.entries) {
        return brt_fail(error, BERTH_BAD_FILE,
                        "%s belongs to another pattern, with %d unknowns and %d entries in a "
                        "triangle; this one has %d and %d" REMEDY,
                        path, head->n, head->entries, ours.n, ours.entries);
    }
    if (head->starts_crc != ours.starts_crc || head->rows_crc != ours.rows_crc) {
        return brt_fail(error, BERTH_BAD_FILE,
                        "%s belongs to another pattern, of the same size but with entries in other "
                        "places" REMEDY,
                        path);
    }
    return BERTH_OK;
}

static berth_status check_permutation(const int32_t *order, int32_t n, const char *path,
                                      berth_error *error) {
    bool *seen = BRT_NEW_ZEROED(bool, n);
    if (!seen) {
        return brt_no_memory(error, "the saved ordering");
    }
    int32_t k = 0;
    while (k < n && order[k] >= 0 && order[k] < n && !seen[order[k]]) {
        seen[order[k++]] = true;
    }
    brt_free(seen);
    return k == n ? BERTH_OK : damaged(path, "it is not a permutation", error);
}

static berth_status read_order(FILE *stream, const char *path, const header *head, int32_t *order,
                               berth_error *error) {
    size_t count = fread(order, sizeof *order, (size_t)head->n, stream);
    bool more = fgetc(stream) != EOF;
    if (ferror(stream)) {
        return cannot_read(path, error);
    }
    if (count < (size_t)head->n || more) {
        return damaged(path, more ? "something follows the ordering" : "it ends early", error);
    }
    if (head->order_crc != crc_of_indices(order, head->n)) {
        return damaged(path, "its checksum is wrong", error);
    }
    return check_permutation(order, head->n, path, error);
}

berth_status brt_load_ordering(const char *path, const brt_pattern *pattern, int32_t *order,
                               berth_error *error) {
    FILE *stream = fopen(path, "re");
    if (!stream) {
        return cannot_read(path, error);
    }
    header head;
    berth_status status = read_header(stream, path, &head, error);
    status = status ? status : check_pattern(&head, pattern, path, error);
    status = status ? status : read_order(stream, path, &head, order, error);
    fclose(stream);
    return status;
}

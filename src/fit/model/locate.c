#include "fit/model/locate.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/words.h"
#include "fit/model/source.h"
#include "os/names.h"

#include <errno.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define DIGEST_PREFIX "sha256:"
#define MEDIA_PREFIX "application/vnd.ollama.image."

enum { DIGEST_DIGITS = 64, MOST_MANIFEST_MIB = 1 };

/* Ollama's short names leave out the host and the namespace, and the tag when it is "latest". */
static bool manifest_path(const char *store, const char *name, char path[PATH_MAX]) {
    static const char *const implied[] = {"registry.ollama.ai/library/", "registry.ollama.ai/", ""};
    size_t slashes = 0;
    const char *model = name;
    for (const char *slash; (slash = strchr(model, '/')); model = slash + 1) {
        slashes++;
    }
    if (slashes >= BRT_LENGTH(implied) || strstr(name, "..")) {
        return false;
    }
    const char *colon = strchr(model, ':');
    int length = (int)(colon ? (size_t)(colon - name) : strlen(name));
    return snprintf(path, PATH_MAX, "%s/manifests/%s%.*s/%s", store, implied[slashes], length, name,
                    colon ? colon + 1 : "latest") < PATH_MAX;
}

/* The hexadecimal digits that name a layer's file, or NULL. */
static const char *find_digest(const json_t *manifest, const char *wanted) {
    size_t i;
    json_t *layer;
    json_array_foreach (json_object_get(manifest, "layers"), i, layer) {
        const char *type =
            brt_after(json_string_value(json_object_get(layer, "mediaType")), MEDIA_PREFIX);
        const char *digest =
            brt_after(json_string_value(json_object_get(layer, "digest")), DIGEST_PREFIX);
        if (type && digest && !strcmp(type, wanted)) {
            bool is_hash = strspn(digest, "0123456789abcdefABCDEF") == DIGEST_DIGITS;
            return is_hash && !digest[DIGEST_DIGITS] ? digest : NULL;
        }
    }
    return NULL;
}

/* Replaces the manifest's path with the layer's. */
static berth_status follow_manifest(const char *store, const char *layer, char path[PATH_MAX],
                                    berth_error *error) {
    FILE *stream = fopen(path, "re");
    if (!stream) {
        return brt_fail(error, BERTH_BAD_FILE, "cannot open the Ollama manifest %s", path);
    }
    json_error_t fault;
    json_t *manifest = json_loadf(stream, 0, &fault);
    fclose(stream);
    if (!manifest) {
        return brt_fail(error, BERTH_BAD_FILE,
                        "%s is not valid JSON at line %d, column %d; pull the model again", path,
                        fault.line, fault.column);
    }
    berth_status status = BERTH_OK;
    const char *digest = find_digest(manifest, layer);
    if (digest) {
        snprintf(path, PATH_MAX, "%s/blobs/sha256-%s", store, digest);
    } else {
        status = brt_fail(error, BERTH_BAD_FILE, "%s lists no local %s file", path, layer);
    }
    json_decref(manifest);
    return status;
}

berth_status brt_locate_model(const char *name, const char *layer, char path[PATH_MAX],
                              berth_error *error) {
    if (brt_is_url(name)) {
        return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX
                   ? BERTH_OK
                   : brt_fail(error, BERTH_BAD_FILE, "a URL is past the limit of %d bytes",
                              PATH_MAX - 1);
    }
    struct stat file;
    bool exists = stat(name, &file) == 0;
    int cause = errno;

    char own_store[PATH_MAX];
    const char *home = getenv(BRT_HOME_VARIABLE);
    snprintf(own_store, sizeof own_store, "%s/.ollama/models", home ? home : "");
    const char *chosen = getenv("OLLAMA_MODELS");
    const char *stores[] = {chosen, own_store, "/usr/share/ollama/.ollama/models"};
    bool is_chosen = chosen && *chosen;

    /* A folder that happens to have a model's name does not hide the model. */
    size_t end = exists && !S_ISDIR(file.st_mode) ? 0 : is_chosen ? 1 : BRT_LENGTH(stores);
    for (size_t i = is_chosen ? 0 : 1; i < end; i++) {
        if (manifest_path(stores[i], name, path) && stat(path, &file) == 0 &&
            S_ISREG(file.st_mode)) {
            return file.st_size <= MOST_MANIFEST_MIB * BRT_MIB
                       ? follow_manifest(stores[i], layer, path, error)
                       : brt_fail(error, BERTH_BAD_FILE, "%s is past a manifest's limit of %d MiB",
                                  path, MOST_MANIFEST_MIB);
        }
    }
    if (!exists) {
        return brt_fail(error, BERTH_BAD_FILE,
                        "cannot open %s: %s, and Ollama's store has no model of that name", name,
                        strerror(cause));
    }
    snprintf(path, PATH_MAX, "%s", name);
    return BERTH_OK;
}

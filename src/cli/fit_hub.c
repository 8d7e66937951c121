#include "cli/fit_hub.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/words.h"
#include "cli/fit_http.h"
#include "os/file.h"
#include "os/names.h"

#include <ctype.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
#define PART_PATTERN "-00001-of-00002.gguf"

enum { MOST_PAGES = 32 };

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

const char *hub_endpoint(void) {
    const char *given =
        variable("MODEL_ENDPOINT") ? variable("MODEL_ENDPOINT") : variable("HF_ENDPOINT");
    return given ? given : "https://huggingface.co";
}

static void add_file(hub_repository *repository, const char *path, int64_t bytes) {
    size_t length = path ? strlen(path) : 0;
    hub_file file = {.bytes = brt_min(brt_max(bytes, 0), BRT_GIB << 14)};
    if (length > strlen(".gguf") && length < sizeof file.path &&
        !strcmp(path + length - strlen(".gguf"), ".gguf")) {
        memcpy(file.path, path, length);
        brt_list_add(&repository->files, &file, sizeof file);
    }
}

static berth_status add_page(hub_repository *repository, const brt_list *body, berth_error *error) {
    json_t *entries = json_loadb(body->items ? body->items : "", (size_t)body->count, 0, NULL);
    bool is_list = json_is_array(entries);
    size_t i;
    json_t *entry;
    json_array_foreach (entries, i, entry) {
        add_file(repository, json_string_value(json_object_get(entry, "path")),
                 json_integer_value(json_object_get(entry, "size")));
    }
    json_decref(entries);
    return is_list ? BERTH_OK
                   : brt_fail(error, BERTH_SYSTEM_ERROR,
                              "%s: the answer from %s is not a list of files", repository->name,
                              hub_endpoint());
}

static berth_status list_from_hub(hub_repository *repository, berth_error *error) {
    const char *endpoint = hub_endpoint();
    int length = (int)strlen(endpoint);
    length -= endpoint[length - 1] == '/';
    if (!brt_is_url(endpoint) || length > PATH_MAX / 4) {
        return brt_fail(error, BERTH_BAD_OPTION,
                        "HF_ENDPOINT needs a URL that starts with https:// or http://, not '%s'",
                        endpoint);
    }
    char url[HTTP_URL_BYTES];
    snprintf(url, sizeof url, "%.*s/api/models/%s/tree/main?recursive=true", length, endpoint,
             repository->name);
    snprintf(repository->root, sizeof repository->root, "%.*s/%s/resolve/main", length, endpoint,
             repository->name);
    berth_status status = BERTH_OK;
    for (int page = 0; *url && !status; page++) {
        brt_list body = {0};
        status = page < MOST_PAGES
                     ? http_get_page(repository->name, url, &body, error)
                     : brt_fail(error, BERTH_BAD_FILE, "%s: its list is past the limit of %d pages",
                                repository->name, MOST_PAGES);
        status = status ? status : add_page(repository, &body, error);
        brt_list_free(&body);
    }
    return status;
}

static void find_cache(const char *name, char folder[PATH_MAX / 4]) {
    static const char *const places[][2] = {{"LLAMA_CACHE", ""},
                                            {"HF_HUB_CACHE", ""},
                                            {"HUGGINGFACE_HUB_CACHE", ""},
                                            {"HF_HOME", "/hub"},
                                            {"XDG_CACHE_HOME", "/huggingface/hub"},
                                            {BRT_HOME_VARIABLE, "/.cache/huggingface/hub"}};
    size_t i = 0;
    while (i + 1 < BRT_LENGTH(places) && !variable(places[i][0])) {
        i++;
    }
    int user = (int)strcspn(name, "/");
    const char *base = variable(places[i][0]);
    snprintf(folder, PATH_MAX / 4, "%s%s/models--%.*s--%s", base ? base : "", places[i][1], user,
             name, name + user + 1);
}

static void add_matches(hub_repository *repository, const char *pattern) {
    brt_list found = brt_search_folder(repository->root, pattern);
    for (int64_t i = 0; i < found.count; i++) {
        const char *path = (const char *)found.items + i * PATH_MAX;
        struct stat file;
        if (stat(path, &file) == 0) {
            add_file(repository, path + strlen(repository->root) + 1, file.st_size);
        }
    }
    repository->files.lacked_memory |= found.lacked_memory;
    brt_list_free(&found);
}

static void list_from_cache(hub_repository *repository) {
    char folder[PATH_MAX / 4];
    char path[PATH_MAX];
    char commit[64] = "";
    find_cache(repository->name, folder);
    snprintf(path, sizeof path, "%s/refs/main", folder);
    FILE *reference = fopen(path, "re");
    bool is_there = reference && fscanf(reference, "%63[0-9a-f]", commit) == 1;
    if (reference) {
        fclose(reference);
    }
    snprintf(repository->root, sizeof repository->root, "%s/snapshots/%s", folder, commit);
    if (is_there) {
        add_matches(repository, "*.gguf");
        add_matches(repository, "*/*.gguf");
    }
}

static bool read_name(const char *given, hub_repository *repository) {
    size_t user = strspn(given, NAME_LETTERS);
    size_t own = given[user] == '/' ? strspn(given + user + 1, NAME_LETTERS) : 0;
    const char *rest = given + user + (own ? own + 1 : 0);
    return user && own && !strstr(given, "..") && (!*rest || *rest == ':') &&
           snprintf(repository->name, sizeof repository->name, "%.*s", (int)(rest - given), given) <
               (int)sizeof repository->name &&
           snprintf(repository->tag, sizeof repository->tag, "%s", rest + (*rest == ':')) <
               (int)sizeof repository->tag;
}

berth_status hub_open(const char *given, bool is_offline, hub_repository *repository,
                      berth_error *error) {
    *repository = (hub_repository){0};
    if (!read_name(given, repository)) {
        return brt_fail(error, BERTH_BAD_OPTION,
                        "-hf needs USER/REPOSITORY[:QUANTISATION], not '%s'", given);
    }
    berth_status status =
        is_offline
            ? brt_fail(error, BERTH_BAD_FILE,
                       "%s is not in llama.cpp's cache, and --offline is given", repository->name)
            : list_from_hub(repository, error);
    if (status && status != BERTH_BAD_OPTION) { /* llama.cpp would start from its cache too */
        repository->files.count = 0;
        list_from_cache(repository);
        if (repository->files.count && !is_offline) {
            brt_log(BERTH_LOG_WARNING, "%s; planning from llama.cpp's cache", error->message);
        }
        status = repository->files.count ? BERTH_OK : status;
    }
    if (repository->files.lacked_memory) {
        return brt_no_memory(error, "the repository's files");
    }
    return status || hub_find_model(repository, NULL, "")
               ? status
               : brt_fail(error, BERTH_BAD_FILE, "%s has no model in the GGUF format",
                          repository->name);
}

/* Where its name's last words start: those that number the parts, or else ".gguf". */
static const char *ending(const hub_file *file) {
    size_t length = strlen(file->path);
    const char *part =
        file->path + (length > strlen(PART_PATTERN) ? length - strlen(PART_PATTERN) : 0);
    for (size_t i = 0; PART_PATTERN[i]; i++) {
        if (isdigit(PART_PATTERN[i]) ? !isdigit((unsigned char)part[i])
                                     : part[i] != PART_PATTERN[i]) {
            return file->path + length - strlen(".gguf");
        }
    }
    return part;
}

static size_t folder_length(const hub_file *file) {
    const char *slash = strrchr(file->path, '/');
    return slash ? (size_t)(slash + 1 - file->path) : 0;
}

bool hub_is_model(const hub_file *file) {
    static const char *const others[] = {"mmproj",  "imatrix", "mtp-",
                                         "eagle3-", "dflash-", "dspark-"};
    for (size_t i = 0; i < BRT_LENGTH(others); i++) {
        if (strstr(file->path + folder_length(file), others[i])) {
            return false;
        }
    }
    return *ending(file) == '.' || brt_after(ending(file), "-00001-");
}

static bool has_tag(const hub_file *file, const char *tag) {
    for (const char *found = file->path; *tag && (found = strcasestr(found, tag)); found++) {
        if (found[strlen(tag)] == '.' || found[strlen(tag)] == '-') {
            return true;
        }
    }
    return !*tag;
}

const hub_file *hub_find_model(const hub_repository *repository, const char *path,
                               const char *tag) {
    const char *tags[] = {*tag ? tag : "Q4_K_M", *tag ? tag : "Q8_0", tag};
    const hub_file *files = repository->files.items;
    for (size_t i = 0; i < BRT_LENGTH(tags); i++) {
        for (int64_t j = 0; j < repository->files.count; j++) {
            if (path ? !strcmp(files[j].path, path)
                     : hub_is_model(&files[j]) && has_tag(&files[j], tags[i])) {
                return &files[j];
            }
        }
    }
    return NULL;
}

void hub_read_tag(const hub_file *file, char tag[64]) {
    const char *end = ending(file);
    const char *start = end;
    while (start > file->path && end - start < 63 &&
           (isalnum((unsigned char)start[-1]) || start[-1] == '_')) {
        start--;
    }
    for (; start < end; start++) {
        *tag++ = (char)toupper((unsigned char)*start);
    }
    *tag = '\0';
}

static long bits_of(const hub_file *file) {
    char tag[64];
    hub_read_tag(file, tag);
    return brt_min(strtol(tag + strcspn(tag, "0123456789"), NULL, 10), 64);
}

/* The nearest folder at or above the model's counts first, and then the nearest number of bits. */
const hub_file *hub_find_companion(const hub_repository *repository, const hub_file *model,
                                   const char *word) {
    const hub_file *files = repository->files.items;
    const hub_file *best = NULL;
    long best_score = 0;
    for (int64_t i = 0; i < repository->files.count; i++) {
        long score =
            (long)folder_length(&files[i]) * 128 - labs(bits_of(&files[i]) - bits_of(model));
        if (strstr(files[i].path, word) &&
            !strncmp(files[i].path, model->path, folder_length(&files[i])) &&
            (!best || score > best_score)) {
            best = &files[i];
            best_score = score;
        }
    }
    return best;
}

int64_t hub_model_bytes(const hub_repository *repository, const hub_file *model) {
    const hub_file *files = repository->files.items;
    size_t stem = (size_t)(ending(model) - model->path);
    int64_t bytes = 0;
    for (int64_t i = 0; i < repository->files.count; i++) {
        bool is_part = !strncmp(files[i].path, model->path, stem) &&
                       ending(&files[i]) == files[i].path + stem &&
                       files[i].path[stem] == model->path[stem];
        bytes = brt_min(bytes + (is_part ? files[i].bytes : 0), BRT_GIB << 14);
    }
    return bytes;
}

void hub_locate(const hub_repository *repository, const hub_file *file, char name[PATH_MAX]) {
    char *end = stpcpy(stpcpy(name, repository->root), "/");
    for (const char *letter = file->path; *letter; letter++) {
        bool is_plain = !brt_is_url(name) || strchr(NAME_LETTERS "/", *letter);
        end +=
            is_plain ? sprintf(end, "%c", *letter) : sprintf(end, "%%%02X", (unsigned char)*letter);
    }
}

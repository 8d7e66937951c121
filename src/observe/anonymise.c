/* Any folder may be named after a person or a project, so names are kept by a list and never
 * removed by one. A name may hold spaces, so a path is taken to run on to ": " or the line's end.
 */
#include "observe/anonymise.h"

#include "base/words.h"
#include "observe/facts.h"
#include "os/system.h"

#include <stdio.h>
#include <string.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

static const char word_characters[] = LETTERS DIGITS "_-";

/* Each may have a version or a number after it, as in rocm-6.3.0 and renderD128. */
static const char standard_names[] =
    "bin dev etc lib local opt proc run sbin share sys tmp usr var x86_64-linux-gnu "
    "aarch64-linux-gnu x86_64-linux sbsa-linux targets wsl dxg dri renderD card kfd nvidia "
    "nvidiactl nvidia-uvm cuda compat cuda-compat stubs rocm amdgpu rocblas library intel oneapi "
    "intel-opencl OpenCL vendors vulkan icd.d site-packages torch berth berth-probe "
    "Windows windows System system ROCm";

typedef struct {
    char *at;
    char *last; /* the place of the final zero, at the latest */
} output;

static void put(output *out, const char *text, size_t length) {
    for (size_t i = 0; i < length && out->at < out->last; i++) {
        *out->at++ = text[i];
    }
}

static bool is_standard(const char *text, size_t length) {
    char name[64];
    if (length >= sizeof name) {
        return false;
    }
    snprintf(name, sizeof name, "%.*s", (int)length, text);
    while (length > 0 && strchr(DIGITS ".-", name[length - 1])) {
        name[--length] = '\0';
    }
    const char *extension = strrchr(name, '.');
    const bool is_library = extension && (!strcmp(extension, ".dll") ||
                                          (brt_after(name, "lib") && !strcmp(extension, ".so")));
    return !name[strspn(name, LETTERS DIGITS "_-+.")] &&
           (is_library || brt_after(name, "TensileLibrary") ||
            (length > 0 && brt_lists(standard_names, name)));
}

static size_t clause_length(const char *text) {
    size_t length = 0;
    while (text[length] && text[length] != '\n' && !brt_after(text + length, ": ")) {
        length++;
    }
    return length;
}

/* The length of the folder's name at `text`; or, with `*is_last`, of all that may be a last name.
 */
static size_t name_length(const char *text, bool *is_last) {
    const size_t clause = clause_length(text);
    const char *slash = memchr(text, '/', clause);
    const bool starts_another = slash && slash > text && slash[-1] == ' ';
    *is_last = !slash || starts_another;
    return slash ? (size_t)(slash - text) - starts_another : clause;
}

/* Returns where the path ends. */
static const char *put_path(output *out, const char *path) {
    bool is_hiding = false;
    bool is_home = false;
    for (const char *name = path;;) {
        bool is_last;
        size_t length = name_length(name, &is_last);
        const size_t word = strspn(name, LETTERS DIGITS "_-+.");
        length = is_last && !is_home && is_standard(name, word) ? word : length;
        const bool is_shown = length == 0 || (!is_home && is_standard(name, length));
        if (is_shown || !is_hiding) {
            put(out, "/", name > path);
            put(out, is_shown ? name : "...", is_shown ? length : 3);
        }
        if (is_last) {
            return name + length;
        }
        is_hiding = !is_shown;
        is_home = brt_after(name, "home/") || brt_after(name, "Users/");
        name += length + 1;
    }
}

/* A word with a slash is a path from its start, unless a mark or a quote comes just before. */
static bool starts_path(const char *text, const char *at) {
    static const char openers[] = "='\"([";
    const size_t word = strcspn(at, " \t\n/");
    if (at[word] != '/' || brt_after(at, "Input/output") || brt_after(at, "I/O ")) {
        return false;
    }
    const bool follows_gap = at == text || strchr(" \t\n", at[-1]);
    return word == 0 ? follows_gap || strchr(openers, at[-1])
                     : follows_gap && !strchr(openers, at[word - 1]);
}

void brt_anonymise(char *copy, size_t bytes, const char *given) {
    /* Windows' paths are then like any other. */
    char text[BRT_VALUE_BYTES];
    snprintf(text, sizeof text, "%s", given);
    for (char *at = text; (at = strchr(at, '\\'));) {
        *at = '/';
    }
    char host[256];
    brt_host_name(host, sizeof host);
    output out = {copy, copy + bytes - 1};
    for (const char *at = text; *at;) {
        const bool starts_word = at == text || !strchr(word_characters, at[-1]);
        const char *past_host = starts_word && *host ? brt_after(at, host) : NULL;
        if (starts_path(text, at)) {
            at = put_path(&out, at);
        } else if (past_host && !strspn(past_host, word_characters)) {
            put(&out, "$HOSTNAME", strlen("$HOSTNAME"));
            at = past_host;
        } else {
            put(&out, at++, 1);
        }
    }
    *out.at = '\0';
}

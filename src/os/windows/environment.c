/* The environment in UTF-8. Each C runtime keeps a copy of its own, which a host such as Python
 * does not share with Berth's, so this goes by the process's. */
#include "os/windows/wide.h"

#include <pthread.h>

/* One block. It is never freed, since callers may still hold its text. */
typedef struct snapshot {
    struct snapshot *older;
    wchar_t *source;
    size_t length;
    char *settings[];
} snapshot;

static snapshot *take_snapshot(const wchar_t *source, size_t length, size_t count) {
    const int bytes = WideCharToMultiByte(CP_UTF8, 0, source, (int)length, NULL, 0, NULL, NULL);
    snapshot *taken = calloc(1, sizeof *taken + (count + 1) * sizeof(char *) +
                                    length * sizeof(wchar_t) + (size_t)bytes);
    if (!taken) {
        return NULL;
    }
    taken->source = wmemcpy((wchar_t *)(taken->settings + count + 1), source, length);
    taken->length = length;
    char *text = (char *)(taken->source + length);
    WideCharToMultiByte(CP_UTF8, 0, source, (int)length, text, bytes, NULL, NULL);
    for (size_t i = 0; i < count; i++, text += strlen(text) + 1) {
        taken->settings[i] = text;
        for (char *at = text; *at && *at != '='; at++) {
            *at = (char)(*at >= 'a' && *at <= 'z' ? *at - 'a' + 'A' : *at);
        }
    }
    return taken;
}

char **brt_environ(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static snapshot *newest;
    static char *none[] = {NULL};
    wchar_t *source = GetEnvironmentStringsW();
    if (!source) {
        return none;
    }
    size_t length = 0;
    size_t count = 0;
    for (; source[length]; count++) {
        length += wcslen(source + length) + 1;
    }
    pthread_mutex_lock(&lock);
    snapshot *found = newest;
    while (found && (found->length != length || wmemcmp(found->source, source, length) != 0)) {
        found = found->older;
    }
    if (!found && (found = take_snapshot(source, length, count))) {
        found->older = newest;
        newest = found;
    }
    pthread_mutex_unlock(&lock);
    FreeEnvironmentStringsW(source);
    return found ? found->settings : none;
}

/* Most names are unset, which Windows can say without a copy of the whole. */
char *getenv(const char *name) {
    if (!GetEnvironmentVariableA(name, NULL, 0)) {
        return NULL;
    }
    const size_t length = strlen(name);
    for (char **setting = environ; *setting; setting++) {
        if (!_strnicmp(*setting, name, length) && (*setting)[length] == '=') {
            return *setting + length + 1;
        }
    }
    return NULL;
}

static wchar_t *widen(const char *text, size_t bytes) {
    wchar_t *wide = calloc(bytes + 1, sizeof *wide);
    if (wide) {
        MultiByteToWideChar(CP_UTF8, 0, text, (int)bytes, wide, (int)bytes);
    }
    return wide;
}

static int set(const char *name, const char *value) {
    wchar_t *wide_name = widen(name, strcspn(name, "="));
    wchar_t *wide_value = value ? widen(value, strlen(value)) : NULL;
    const bool is_set = wide_name && (wide_value || !value) &&
                        (SetEnvironmentVariableW(wide_name, wide_value) || !value);
    free(wide_name);
    free(wide_value);
    return is_set ? 0 : -1;
}

int setenv(const char *name, const char *value, int overwrites) {
    return overwrites || !getenv(name) ? set(name, value) : 0;
}

int unsetenv(const char *name) {
    return set(name, NULL);
}

int putenv(char *setting) {
    const char *equals = strchr(setting, '=');
    return set(setting, equals ? equals + 1 : NULL);
}

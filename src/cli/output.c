#include "cli/output.h"

#include "base/error.h"
#include "cli/cli.h"
#include "os/file.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool are_one(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_same_file(const char *output, const char *input) {
    struct stat a;
    struct stat b;
    return stat(output, &a) == 0 && S_ISREG(a.st_mode) &&
           (strcmp(input, "-") ? stat(input, &b) : fstat(STDIN_FILENO, &b)) == 0 && are_one(&a, &b);
}

/* An output need not exist yet, but its folder does. */
bool are_same_output(const char *a, const char *b) {
    const char *paths[] = {a, b};
    struct stat folders[2];
    for (int i = 0; i < 2; i++) {
        char folder[PATH_MAX];
        snprintf(folder, sizeof folder, "%.*s.", (int)(cli_file_name(paths[i]) - paths[i]),
                 paths[i]);
        if (!strcmp(paths[i], "-") || stat(folder, &folders[i]) != 0) {
            return !strcmp(a, b);
        }
    }
    return is_same_file(a, b) ||
           (are_one(&folders[0], &folders[1]) && !strcmp(cli_file_name(a), cli_file_name(b)));
}

berth_status check_output(const char *path, const char *const *inputs, size_t count,
                          berth_error *error) {
    if (!path) {
        return BERTH_OK;
    }
    for (size_t i = 0; i < count; i++) {
        if (inputs[i] && is_same_file(path, inputs[i])) {
            return brt_fail(error, BERTH_BAD_OPTION,
                            "%s is an input, which the output would replace", path);
        }
    }
    return brt_check_writable(path, error);
}

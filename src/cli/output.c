#include "cli/output.h"

#include "base/error.h"
#include "os/file.h"

#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_same_file(const char *output, const char *input) {
    struct stat a;
    struct stat b;
    return stat(output, &a) == 0 && S_ISREG(a.st_mode) &&
           (strcmp(input, "-") ? stat(input, &b) : fstat(STDIN_FILENO, &b)) == 0 &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino;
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

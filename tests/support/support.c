#include "support/support.h"

#include "support/host.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char scratch_folder[64];
static pid_t scratch_owner;

static const char *lasting_path(const char *folder, const char *name) {
    static char paths[1 << 20];
    static size_t used;
    char *path = paths + used;
    used += (size_t)snprintf(path, sizeof paths - used, "%s/%s", folder, name) + 1;
    assert_true(used < sizeof paths);
    return path;
}

static void remove_scratch(void) {
    if (getpid() == scratch_owner) {
        char command[96];
        snprintf(command, sizeof command, "/bin/rm -rf %s", scratch_folder);
        run_on_host(command);
    }
}

const char *scratch_path(const char *name) {
    if (!scratch_owner) {
        int serial = 0;
        do {
            snprintf(scratch_folder, sizeof scratch_folder, "/tmp/berth-test-%d-%d", (int)getpid(),
                     serial++);
        } while (mkdir(scratch_folder, S_IRWXU) != 0 && errno == EEXIST);
        scratch_owner = getpid();
        atexit(remove_scratch);
    }
    return lasting_path(scratch_folder, name);
}

const char *scratch_file(const char *name, const char *text) {
    const char *path = scratch_path(name);
    FILE *stream = fopen(path, "w");
    assert_non_null(stream);
    fputs(text, stream);
    assert_int_equal(fclose(stream), 0);
    return path;
}

const char *corpus_path(const char *relative) {
    const char *corpus = getenv("BERTH_CORPUS");
    if (!corpus || !*corpus) {
        print_message("skipped: it reads %s, and BERTH_CORPUS is unset\n", relative);
        skip();
    }
    return lasting_path(corpus, relative);
}

static const char *read_text(const char *path, char **buffer) {
    FILE *stream = fopen(path, "r");
    assert_non_null(stream);
    struct stat file = {0};
    fstat(fileno(stream), &file);
    free(*buffer);
    *buffer = calloc(1, (size_t)file.st_size + 1);
    assert_non_null(*buffer);
    (*buffer)[fread(*buffer, 1, (size_t)file.st_size, stream)] = '\0';
    fclose(stream);
    return *buffer;
}

shell_result run_shell(const char *format, ...) {
    static const char *out_path, *err_path;
    static char *out, *err;
    if (!out_path) {
        out_path = scratch_path("shell.out");
        err_path = scratch_path("shell.err");
    }
    char *command, *redirected;
    va_list arguments;
    va_start(arguments, format);
    assert_true(vasprintf(&command, format, arguments) >= 0);
    va_end(arguments);
    assert_true(asprintf(&redirected, "(%s) </dev/null >%s 2>%s", command, out_path, err_path) > 0);
    int status = run_on_host(redirected);
    free(command);
    free(redirected);
    return (shell_result){status, read_text(out_path, &out), read_text(err_path, &err)};
}

json_t *parse_json(const char *text) {
    json_error_t error;
    json_t *document = json_loads(text, 0, &error);
    if (!document) {
        fail_msg("not JSON (%s): %s", error.text, text);
    }
    return document;
}

void assert_contains(const char *text, const char *part) {
    if (!text || !strstr(text, part)) {
        fail_msg("\"%s\" is not in \"%s\"", part, text ? text : "(null)");
    }
}

void check_at_most(double value, double limit, const char *file, int line) {
    if (!(value <= limit)) {
        fail_msg("%s:%d: %g is above %g", file, line, value, limit);
    }
}

void assert_ok(berth_status status, const berth_error *error) {
    if (status) {
        fail_msg("%s: %s", berth_status_name(status), error->message);
    }
}

static atomic_llong allocation_calls, live_blocks;
static int64_t failing_call;
static berth_allocator usual; /* it does the work, since a test's earlier blocks are its own */

static void *counting_reallocate(void *block, size_t bytes, void *context) {
    if (++allocation_calls == failing_call) {
        return NULL;
    }
    live_blocks += !block;
    return usual.reallocate(block, bytes, context);
}

static void counting_release(void *block, void *context) {
    live_blocks--;
    usual.release(block, context);
}

void fail_allocation(int64_t k) {
    allocation_calls = 0;
    live_blocks = 0;
    failing_call = k;
    usual = usual.reallocate ? usual : berth_get_allocator();
    berth_set_allocator(&(berth_allocator){counting_reallocate, counting_release, usual.context});
}

allocation_tally tally_allocations(void) {
    return (allocation_tally){allocation_calls, live_blocks};
}

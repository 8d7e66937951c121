#include "cli/cli.h"

#include "os/names.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

int cli_fail(const berth_error *error) {
    fprintf(stderr, "berth: %s\n", error->message);
    switch (error->status) {
    case BERTH_NULL_POINTER:
    case BERTH_BAD_INDEX:
    case BERTH_NOT_FINITE:
    case BERTH_WRONG_SIZE:
    case BERTH_BAD_OPTION:
    case BERTH_NOT_SYMMETRIC:
    case BERTH_BAD_FILE:
    case BERTH_UNSUPPORTED:
        return EXIT_BAD_INPUT;
    default:
        return EXIT_CANNOT;
    }
}

int cli_usage_error(const char *command, const char *format, ...) {
    berth_error error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error.message, sizeof error.message, format, arguments);
    va_end(arguments);
    brt_describe(&error, BERTH_BAD_OPTION, "%s",
                 error.message); /* an argument may be a file's name */
    fprintf(stderr, "berth %s: %s\nTry 'berth %s --help'.\n", command, error.message, command);
    return EXIT_BAD_INPUT;
}

int cli_option_error(int option, char **argv) {
    const char *given = argv[optind - 1];
    /* Inside a cluster of short options, optind still points at the cluster. */
    char letter[] = {'-', (char)optopt, '\0'};
    if (optopt > 0 && optopt < 128 && strncmp(given, "--", 2) != 0) {
        given = letter;
    }
    return option == ':' ? cli_usage_error(argv[0], "%s needs a value", given)
                         : cli_usage_error(argv[0], "unknown option %s", given);
}

int cli_print_json(json_t *document) {
    return cli_print_json_to_digits(document, CLI_DIGITS);
}

int cli_print_json_to_digits(json_t *document, int digits) {
    char *text = json_dumps(document, JSON_INDENT(2) | JSON_REAL_PRECISION(digits));
    json_decref(document);
    if (!text) {
        berth_error error;
        (void)brt_no_memory(&error, "the report");
        return cli_fail(&error);
    }
    puts(text);
    free(text);
    return EXIT_DONE;
}

bool cli_flush_output(void) {
    errno = 0;
    if (fflush(stdout) == 0 && !ferror(stdout)) {
        return true;
    }
    fprintf(stderr, "berth: cannot write to standard output: %s\n",
            errno ? strerror(errno) : "part of it was lost");
    clearerr(stdout);
    return false;
}

const char *cli_file_name(const char *path) {
    for (const char *slash; (slash = strpbrk(path, BRT_SLASHES));) {
        path = slash + 1;
    }
    return path;
}

bool cli_parse_integer(const char *text, int64_t least, int64_t most, int64_t *value) {
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return end != text && !*end && !errno && *value >= least && *value <= most;
}

bool cli_parse_size(const char *text, int64_t bare_unit, int64_t *bytes) {
    static const char prefixes[] = "KMGT";
    char *suffix;
    double amount = strtod(text, &suffix);
    if (!isdigit((unsigned char)*text)) {
        return false;
    }
    const char *prefix = *suffix ? strchr(prefixes, toupper((unsigned char)*suffix)) : NULL;
    if (prefix) {
        amount = ldexp(amount, 10 * (int)(prefix - prefixes + 1));
        suffix += strcasecmp(suffix + 1, "iB") == 0 ? 2 : 1;
    } else if (!*suffix) {
        amount *= (double)bare_unit;
    }
    if ((*suffix && strcasecmp(suffix, "B") != 0) || amount > 0x1p62) {
        return false;
    }
    *bytes = (int64_t)amount;
    return true;
}

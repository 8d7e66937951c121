#include "cli/cli.h"

int fit_command(int argc, char **argv) {
    (void)argc;
    return cli_usage_error(argv[0], "this command is not built yet");
}

/* The flags that steer a discovery, for every command that makes one. */
#ifndef BERTH_CLI_DISCOVERY_H
#define BERTH_CLI_DISCOVERY_H

#include "cli/cli.h"

#include <berth/devices.h>

#include <getopt.h>

enum {
    FLAG_QUICK = 512,
    FLAG_TIMEOUT,
    FLAG_MEMORY_SOURCE,
    FLAG_API,
    FLAG_ROCBLAS,
    FLAG_CUDA_ARCHS,
    FLAG_ROOT,
    FLAG_REPLAY
};

/* Entries for a table of getopt_long's. */
/* clang-format off */
#define DISCOVERY_FLAGS                                             \
    {"quick", no_argument, NULL, FLAG_QUICK},                       \
    {"timeout", required_argument, NULL, FLAG_TIMEOUT},             \
    {"memory-source", required_argument, NULL, FLAG_MEMORY_SOURCE}, \
    {"api", required_argument, NULL, FLAG_API},                     \
    {"rocblas", required_argument, NULL, FLAG_ROCBLAS},             \
    {"cuda-archs", required_argument, NULL, FLAG_CUDA_ARCHS},       \
    {"root", required_argument, NULL, FLAG_ROOT},                   \
    {"replay", required_argument, NULL, FLAG_REPLAY}
/* clang-format on */

/* Prints a command's own help, then that of these flags. Returns EXIT_DONE. */
int print_discovery_help(const char *own);

/* Takes what getopt_long returned and the command does not know. Returns an exit status, having
 * complained unless it was one of these flags with a good value. */
int take_discovery_flag(int flag, char **argv, berth_discovery_options *options);

/* Refuses any argument that is left, and calls brt_discover. Returns an exit status. */
int discover_machine(int argc, char **argv, const berth_discovery_options *options, unsigned extras,
                     berth_machine **machine);

#endif

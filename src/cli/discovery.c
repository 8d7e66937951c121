#include "cli/discovery.h"

#include "discovery/machine.h"
#include "observe/text.h"

#include <stdio.h>

int print_discovery_help(const char *own) {
    printf("%s"
           "  --json                print one JSON document\n"
           "  --quick               start no compute runtime, and leave the GPUs unchecked\n"
           "  --api LIST            try only these: cuda, hip, level-zero, opencl, vulkan\n"
           "  --rocblas DIR         ask whether the rocBLAS in DIR runs on each AMD card\n"
           "  --cuda-archs LIST     ask whether a build for, say, 75,86,90+PTX runs on each "
           "NVIDIA card\n"
           "  --memory-source NAME  believe one source only (BERTH_MEMORY_SOURCE); 'berth devices "
           "-v' lists them\n"
           "  --timeout SECONDS     the deadline of the whole discovery (BERTH_TIMEOUT, or 15)\n"
           "  --root DIR            read sys, proc and dev under DIR, and load no vendor library\n"
           "  --replay FILE         read a file from 'berth capture' in place of this machine\n",
           own);
    return EXIT_DONE;
}

int take_discovery_flag(int flag, char **argv, berth_discovery_options *options) {
    switch (flag) {
    case FLAG_QUICK:
        options->quick = true;
        break;
    case FLAG_TIMEOUT:
        if (!brt_parse_seconds(optarg, &options->timeout_seconds)) {
            return cli_usage_error(
                argv[0], "--timeout takes a positive number of seconds, not '%s'", optarg);
        }
        break;
    case FLAG_MEMORY_SOURCE:
        options->memory_source = optarg;
        break;
    case FLAG_API:
        options->apis = optarg;
        break;
    case FLAG_ROCBLAS:
        options->rocblas = optarg;
        break;
    case FLAG_CUDA_ARCHS:
        options->cuda_archs = optarg;
        break;
    case FLAG_ROOT:
        options->root = optarg;
        break;
    case FLAG_REPLAY:
        options->replay = optarg;
        break;
    default:
        return cli_option_error(flag, argv);
    }
    return EXIT_DONE;
}

int discover_machine(int argc, char **argv, const berth_discovery_options *options, unsigned extras,
                     berth_machine **machine) {
    if (optind < argc) {
        return cli_usage_error(argv[0], "unexpected argument '%s'", argv[optind]);
    }
    berth_error error;
    return brt_discover(options, extras, machine, &error) ? cli_fail(&error) : EXIT_DONE;
}

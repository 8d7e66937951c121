/* A machine made of files in a scratch folder, and of a script for the stand-in libraries.
 *
 * `berth` runs on it under umockdev, which shows it those files as /sys, /proc and /dev, and with
 * the real probe. A test that needs a stand-in that was not built is skipped, and says why. */
#ifndef BERTH_TESTS_DEVICES_FAKE_MACHINE_H
#define BERTH_TESTS_DEVICES_FAKE_MACHINE_H

#include "support/support.h"

#include "base/numbers.h"

#include <berth/devices.h>

#include <stdbool.h>
#include <stdio.h>

#define KIB BRT_KIB
#define MIB BRT_MIB
#define GIB BRT_GIB

/* Starts afresh, with no GPU, 64 GiB of which 48 are available, and none of the variables that
 * discovery reads. It suits cmocka's setup. */
int new_machine(void **state);
#define MACHINE_TEST(test) cmocka_unit_test_setup(test, new_machine)

/* The same, in a folder that exists. */
void new_machine_in(const char *folder);

const char *machine_root(void);

/* `path` is under the root, and its folders are made. */
void put_file(const char *path, const char *format, ...) BRT_PRINTF(2);
void put_pci_file(const char *pci, const char *name, int64_t value);
void remove_file(const char *path);

void put_meminfo(int64_t total, int64_t available);
void put_cgroup(int64_t limit, int64_t current, const char *stat);
void put_nvidia_module(const char *version, bool is_open);

/* A display controller with a render node, numbered from 128. `driver` may be NULL. */
void put_pci_gpu(const char *pci, unsigned vendor, unsigned model, const char *driver);

typedef struct {
    const char *pci;
    int target; /* as KFD gives it, such as 110501 */
    bool is_apu;
    int64_t bank, vram, vram_used, gtt, gtt_used;
    uint64_t unique_id;
} amd_gpu;

enum { FIRST_KFD_ID = 1001 };

/* Its PCI files and its KFD node. A card's bank is by default its VRAM. */
void put_amd_gpu(amd_gpu gpu);

/* Adds a device to an API's list. The pairs are as in "total=12G; context=abort". */
void list_device(const char *api, const char *pairs_format, ...) BRT_PRINTF(2);

/* Adds pairs under "cuda", "cuda/1" or the like. */
void script(const char *scope, const char *pairs_format, ...) BRT_PRINTF(2);

/* The files of an NVIDIA card, and the same pairs for NVML and CUDA. Its UUID ends in its bus. */
void add_nvidia_card(int bus, const char *pairs);
const char *nvidia_uuid(int bus);

/* Replaces HIP 5. */
void use_hip(int version);

/* A folder with the stand-in rocBLAS, and the named files among its kernels. */
const char *put_rocblas(const char *files);

/* The folder on the loader's path that holds the stand-ins. */
const char *library_folder(void);

/* The stand-ins' calls, a line each, as "cuda/0/context". */
const char *logged_calls(void);

/* The shell's assignments that put a command on the machine. */
const char *on_machine(void);

/* Runs `berth` on the machine. */
shell_result run_berth(const char *arguments_format, ...) BRT_PRINTF(1);

/* A program that has discovered the machine through `apis`, or with "" quickly, and stays. */
typedef struct {
    FILE *questions, *answers;
} watcher;

watcher start_watching(const char *apis);
void stop_watching(watcher *watch);

/* Has it refresh, and gives a device's available bytes. */
int64_t refresh(watcher *watch, int device);

#endif

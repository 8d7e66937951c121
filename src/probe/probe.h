/* What the sources of berth-probe share. All of it runs in a child that is thrown away after a
 * failure, so a step that fails reports and ends the process, and frees nothing. */
#ifndef BERTH_PROBE_PROBE_H
#define BERTH_PROBE_PROBE_H

#include "base/error.h"
#include "observe/facts.h"
#include "os/library.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *name;
    void (*load)(const char *argument); /* loads and initialises, once */
    int (*count)(void);
    void (*describe)(int device);
    void (*check)(int device);
    void (*read)(const char *arguments);
} brt_source;

extern const brt_source brt_nvml_source, brt_cuda_source, brt_hip_source, brt_rocblas_source,
    brt_level_zero_source, brt_sysman_source, brt_legacy_sysman_source, brt_opencl_source,
    brt_vulkan_source, brt_hip_context_source, brt_hiprtc_source, brt_solver_source;

/* Those of this operating system alone, up to a NULL. */
extern const brt_source *const brt_system_sources[];

/* For an API whose header the build has: X(name) in place of X(result, name, parameters). */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator, not an expression */
#define BRT_DECLARED_FIELD(name) __typeof__(name) *name;
#define BRT_DECLARED_NAME(name) #name,

_Noreturn void brt_report_crash(int number);
void brt_say(const char *name, const char *format, ...) BRT_PRINTF(2);
void brt_say_number(const char *name, uint64_t value);
void brt_say_pci(uint32_t domain, uint32_t bus, uint32_t slot, uint32_t function);
void brt_say_uuid(const uint8_t bytes[16]);

/* The eight bytes by which Windows knows an adapter. Zeros, as other systems give, go unsaid. */
void brt_say_luid(const void *luid);

/* What is said next is about this device of the list; a negative one ends that. */
void brt_speak_of(int device);
void brt_speak_of_adapter(const void *luid);

void brt_stage(const char *name);
void brt_end_answer(const char *outcome);

/* Follows a check that has passed. After the last request it ends the process instead, since the
 * kernel takes a context down faster than the runtime does. */
void brt_begin_release(void);

/* Ends the answer as "failed" or "skipped", and the process. */
_Noreturn void brt_give_up(const char *outcome, const char *format, ...) BRT_PRINTF(2);

/* Gives up unless `code`, the result of `call`, is 0. */
void brt_require(int64_t code, const char *call);

/* How brt_require words a code from now on. `name` may give NULL. */
void brt_name_codes_with(const char *(*name)(int code));

/* Gives up unless a library loads and has all of `names`. Says which file it was. */
void *brt_require_library(const char *const *sonames, const char *const *names, void *functions);

/* Returns a code object of `*bytes`, or gives up. `flags` are separated by spaces, or NULL. */
char *brt_run_hiprtc(void *runtime, int major_version, const char *target, const char *source,
                     char *flags, size_t *bytes);

/* Every check runs the same kernel: values[i] = 3 * values[i] + i. */
enum { BRT_TEST_GROUPS = 4, BRT_TEST_GROUP_SIZE = 64 };
#define BRT_TEST_KERNEL "berth_check"

typedef struct {
    uint32_t values[BRT_TEST_GROUPS * BRT_TEST_GROUP_SIZE];
} brt_test_data;

brt_test_data brt_test_input(void);
void brt_require_copy(const brt_test_data *data);
void brt_require_result(const brt_test_data *data);

/* The six attributes of unified memory, in the order of berth_unified. */
void brt_say_unified(const int attributes[6], int (*value)(int attribute, int device), int device);

#endif

/* NVIDIA's kernel module, and what its libraries' error codes mean on this machine. */
#ifndef BERTH_ASSESS_NVIDIA_H
#define BERTH_ASSESS_NVIDIA_H

#include "assess/device.h"

typedef struct {
    const char *code;
    const char *remedy;
    char cause[400];
} brt_diagnosis;

bool brt_has_open_modules(const brt_report *report);

/* The version of the kernel module, such as "580.82.09", or "". */
void brt_nvidia_module_version(const brt_report *report, char version[32]);

/* Each leaves `found` as it is for a code that it does not know. */
void brt_explain_cuda(const brt_report *report, const brt_fact_prefix *outcome,
                      brt_diagnosis *found);
void brt_explain_nvml(const brt_report *report, const brt_fact_prefix *outcome,
                      brt_diagnosis *found);

#endif

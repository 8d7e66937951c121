/* NVIDIA's kernel module, and what its libraries' error codes mean on this machine. */
#ifndef BERTH_ASSESS_NVIDIA_H
#define BERTH_ASSESS_NVIDIA_H

#include "assess/device.h"

typedef struct {
    const char *code;
    char remedy[BRT_REMEDY_BYTES];
    char cause[400];
} brt_diagnosis;

bool brt_has_open_modules(const brt_report *report);

/* The version of the kernel module, such as "580.82.09", or "". */
void brt_nvidia_module_version(const brt_report *report, char version[32]);

/* Whether only one kind of module drives it: the proprietary up to Volta, the open from Blackwell.
 */
bool brt_needs_particular_modules(const brt_device *device);

/* Why the modules that are loaded do not drive it, as a sentence; NULL if they may. */
const char *brt_refusal_by_modules(const brt_report *report, const brt_device *device);

/* Which modules to install for such a card, and which neighbour that would cost. */
void brt_spell_module_choice(const brt_report *report, const brt_device *device, char *text,
                             size_t bytes);

/* A card that the open modules would drop, or NULL. */
const brt_device *brt_find_card_without_gsp(const brt_report *report);

/* What limits a command of nvidia-smi to this card, after -i. */
const char *brt_nvidia_smi_id(const brt_device *device);

/* Each leaves `found` as it is for a code that it does not know. */
void brt_explain_cuda(const brt_report *report, const brt_device *device,
                      const brt_fact_prefix *outcome, brt_diagnosis *found);
void brt_explain_nvml(const brt_report *report, const brt_fact_prefix *outcome,
                      brt_diagnosis *found);

#endif

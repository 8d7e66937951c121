#ifndef BERTH_ASSESS_OVERRIDE_H
#define BERTH_ASSESS_OVERRIDE_H

#include "assess/steps.h"

typedef struct {
    const char *target;
    const char *version;
} brt_override;

/* What an AMD target may safely pass for, or NULL. */
const brt_override *brt_sound_override(const char *target);

/* The remedy that sets that override, for a device that has one. */
void brt_spell_override(const brt_report *report, const brt_device *device, char *text,
                        size_t bytes);

#endif

/* Choosing the best devices for a program, and the variables that leave it only those. */
#ifndef BERTH_ASSESS_CHOICE_H
#define BERTH_ASSESS_CHOICE_H

#include "assess/report.h"

typedef struct {
    int64_t need_bytes; /* on each */
    int count;          /* 0 for as many as will do */
} brt_wish;

/* A value holds only letters, digits, commas, hyphens and underscores, so it needs no quoting. */
typedef struct {
    const char *name;
    char value[BRT_MOST_DEVICES * 64];
} brt_setting;

typedef struct {
    int count; /* 0 if the wish cannot be met */
    const brt_device *devices[BRT_MOST_DEVICES];
    int setting_count;
    brt_setting settings[3];
} brt_choice;

/* The devices are of one vendor, best first. */
void brt_choose_devices(const brt_report *report, const brt_wish *wish, brt_choice *choice);

/* Why a device is passed over whatever its memory, as a sentence; NULL if it is not. */
const char *brt_obstacle_to_choice(const brt_report *report, const brt_device *device);

/* `available`, else Vulkan's budget, else `capacity`. Vulkan reaches more of an AMD APU than HIP
 * does, so there its budget comes first. */
int64_t brt_room_for_choice(const brt_report *report, const brt_device *device);

#endif

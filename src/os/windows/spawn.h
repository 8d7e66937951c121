/* What starting a child and being one have in common. */
#ifndef BERTH_OS_WINDOWS_SPAWN_H
#define BERTH_OS_WINDOWS_SPAWN_H

#include "os/windows/wide.h"

/* The order of a child's descriptors. */
enum { BRT_REQUESTS = 3, BRT_REPLIES, BRT_DESCRIPTORS };

/* The form in which every C runtime hands descriptors on, in STARTUPINFO's lpReserved2. */
#pragma pack(push, 1)
typedef struct {
    int count;
    char flags[BRT_DESCRIPTORS];
    HANDLE handles[BRT_DESCRIPTORS];
} brt_inheritance;
#pragma pack(pop)

/* A job whose processes die once its handle is closed, as happens when this process ends. */
HANDLE brt_make_job(DWORD more_limits);

/* The one line from which a C runtime reads `arguments` back. For brt_free; NULL sets errno. */
wchar_t *brt_command_line(const char *const *arguments);

#endif

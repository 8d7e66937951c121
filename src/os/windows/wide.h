/* Between UTF-8 and the UTF-16 that Windows takes, and between its errors and errno. */
#ifndef BERTH_OS_WINDOWS_WIDE_H
#define BERTH_OS_WINDOWS_WIDE_H

#include <stdbool.h>
#include <windows.h>

/* Sets the error for GetLastError where it is false. The result is absolute, and is in the form
 * that has no limit of 260 characters if it comes near that. */
bool brt_widen_path(const char *path, wchar_t wide[PATH_MAX]);

/* The reverse, with forward slashes. */
bool brt_narrow_path(const wchar_t *wide, char path[PATH_MAX]);

/* NUL, CON and pipes. Opening a pipe to ask would use up its one connection. */
bool brt_is_device(const char *path);

/* False, with an empty `text`, if it does not fit. */
bool brt_narrow(const wchar_t *wide, char *text, size_t bytes);

/* Sets errno after GetLastError, and returns -1. */
int brt_set_errno(void);

/* Opens a file for others to read, write and replace meanwhile. A failure sets errno. */
HANDLE brt_open_handle(const char *path, DWORD rights, DWORD disposition, DWORD flags);

/* The descriptor then owns the handle, which may be invalid. Returns -1 with errno. */
int brt_descriptor_of(HANDLE file, int flags);

/* A name in the user's temporary folder that no file has. False sets errno. */
bool brt_name_temporary_file(char path[PATH_MAX]);

/* Keeps this code in the process after a FreeLibrary. */
void brt_stay_loaded(void);

enum { BRT_TICKS_PER_SECOND = 10000000 };

static inline int64_t brt_since_1970(FILETIME time) {
    return ((int64_t)time.dwHighDateTime << 32 | time.dwLowDateTime) - INT64_C(116444736000000000);
}

/* The handle that an integer holds. */
static inline HANDLE brt_handle(intptr_t number) {
    return (HANDLE)number; /* NOLINT(performance-no-int-to-ptr): a handle is no address */
}

#endif

#include "os/windows/wide.h"

#include <errno.h>

/* A folder's name must leave room for a short one after it. */
enum { LONGEST_PLAIN_PATH = MAX_PATH - 13, PREFIX_ROOM = 8 };

bool brt_widen_path(const char *path, wchar_t wide[PATH_MAX]) {
    wchar_t given[PATH_MAX];
    if (!MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, given, PATH_MAX)) {
        return false;
    }
    const DWORD length = GetFullPathNameW(given, PATH_MAX - PREFIX_ROOM, wide, NULL);
    if (length == 0 || length >= PATH_MAX - PREFIX_ROOM) {
        SetLastError(length ? ERROR_FILENAME_EXCED_RANGE : ERROR_PATH_NOT_FOUND);
        return false;
    }
    if (length > LONGEST_PLAIN_PATH && wcsncmp(wide, L"\\\\?\\", 4) != 0) {
        const bool is_shared = wide[0] == L'\\';
        const wchar_t *prefix = is_shared ? L"\\\\?\\UNC" : L"\\\\?\\";
        wmemmove(wide + wcslen(prefix), wide + is_shared, length + 1 - is_shared);
        wmemcpy(wide, prefix, wcslen(prefix));
    }
    return true;
}

bool brt_is_device(const char *path) {
    wchar_t wide[PATH_MAX];
    return brt_widen_path(path, wide) && !wcsncmp(wide, L"\\\\.\\", 4);
}

bool brt_narrow(const wchar_t *wide, char *text, size_t bytes) {
    const bool fits = WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, (int)bytes, NULL, NULL) > 0;
    if (!fits) {
        text[0] = '\0';
    }
    return fits;
}

bool brt_narrow_path(const wchar_t *wide, char path[PATH_MAX]) {
    const bool is_shared = !wcsncmp(wide, L"\\\\?\\UNC\\", 8);
    wide += is_shared ? 6 : !wcsncmp(wide, L"\\\\?\\", 4) ? 4 : 0;
    if (!brt_narrow(wide, path, PATH_MAX)) {
        return false;
    }
    for (char *at = path; *at; at++) {
        if (*at == '\\' || (is_shared && at == path)) {
            *at = '/';
        }
    }
    return true;
}

static int errno_of(DWORD error) {
    switch (error) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_INVALID_NAME:
    case ERROR_BAD_NETPATH:
    case ERROR_BAD_NET_NAME:
        return ENOENT;
    case ERROR_ACCESS_DENIED:
    case ERROR_WRITE_PROTECT:
        return EACCES;
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
        return EBUSY;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
        return EEXIST;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
    case ERROR_COMMITMENT_LIMIT:
        return ENOMEM;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
        return ENOSPC;
    case ERROR_FILENAME_EXCED_RANGE:
    case ERROR_INSUFFICIENT_BUFFER:
        return ENAMETOOLONG;
    case ERROR_NO_UNICODE_TRANSLATION:
        return EILSEQ;
    case ERROR_BAD_EXE_FORMAT:
    case ERROR_BAD_FORMAT:
    case ERROR_EXE_MACHINE_TYPE_MISMATCH:
        return ENOEXEC;
    case ERROR_DIRECTORY:
        return ENOTDIR;
    case ERROR_INVALID_HANDLE:
        return EBADF;
    default:
        return EIO;
    }
}

int brt_set_errno(void) {
    errno = errno_of(GetLastError());
    return -1;
}

HANDLE brt_open_handle(const char *path, DWORD rights, DWORD disposition, DWORD flags) {
    const DWORD sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    wchar_t wide[PATH_MAX];
    HANDLE file = brt_widen_path(path, wide)
                      ? CreateFileW(wide, rights, sharing, NULL, disposition, flags, NULL)
                      : INVALID_HANDLE_VALUE;
    if (file == INVALID_HANDLE_VALUE) {
        brt_set_errno();
    }
    return file;
}

int brt_descriptor_of(HANDLE file, int flags) {
    if (file == INVALID_HANDLE_VALUE) {
        return -1;
    }
    const int descriptor = _open_osfhandle((intptr_t)file, flags | O_BINARY | O_NOINHERIT);
    if (descriptor < 0) {
        CloseHandle(file);
    }
    return descriptor;
}

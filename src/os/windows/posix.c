/* The calls of posix.h on files and strings. */
#include "os/windows/wide.h"

#include <errno.h>
#include <stdarg.h>

static HANDLE handle_of(int descriptor) {
    return brt_handle(_get_osfhandle(descriptor));
}

int open(const char *path, int flags, ...) {
    const DWORD rights = flags & O_RDWR     ? GENERIC_READ | GENERIC_WRITE
                         : flags & O_WRONLY ? GENERIC_WRITE
                                            : GENERIC_READ;
    const DWORD disposition = !(flags & O_CREAT) ? OPEN_EXISTING
                              : flags & O_EXCL   ? CREATE_NEW
                              : flags & O_TRUNC  ? CREATE_ALWAYS
                                                 : OPEN_ALWAYS;
    HANDLE file = brt_open_handle(path, rights, disposition, FILE_ATTRIBUTE_NORMAL);
    struct stat status = {0};
    const int cause = errno;
    if (file == INVALID_HANDLE_VALUE) {
        errno = stat(path, &status) == 0 && S_ISDIR(status.st_mode) ? EISDIR : cause;
    }
    return brt_descriptor_of(file, flags & O_APPEND);
}

FILE *fopen(const char *path, const char *mode) {
    const bool does_both = strchr(mode, '+');
    int flags = does_both ? O_RDWR : mode[0] == 'r' ? O_RDONLY : O_WRONLY;
    flags |= mode[0] == 'w' ? O_CREAT | O_TRUNC : mode[0] == 'a' ? O_CREAT | O_APPEND : 0;
    const int descriptor = open(path, flags | (strchr(mode, 'x') ? O_EXCL : 0));
    const char plain[] = {mode[0], 'b', does_both ? '+' : '\0', '\0'};
    FILE *stream = descriptor < 0 ? NULL : fdopen(descriptor, plain);
    if (!stream && descriptor >= 0) {
        close(descriptor);
    }
    return stream;
}

static int describe(HANDLE file, struct stat *status) {
    const DWORD type = GetFileType(file);
    BY_HANDLE_FILE_INFORMATION about;
    if (type == FILE_TYPE_CHAR || type == FILE_TYPE_PIPE) {
        *status = (struct stat){.st_mode = (type == FILE_TYPE_CHAR ? S_IFCHR : S_IFIFO) | S_IWUSR};
        return 0;
    }
    if (!GetFileInformationByHandle(file, &about)) {
        return brt_set_errno();
    }
    const FILETIME written = about.ftLastWriteTime;
    *status = (struct stat){
        .st_dev = about.dwVolumeSerialNumber,
        .st_ino = (uint64_t)about.nFileIndexHigh << 32 | about.nFileIndexLow,
        .st_mode = (about.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? S_IFDIR : S_IFREG) |
                   (about.dwFileAttributes & FILE_ATTRIBUTE_READONLY ? 0 : S_IWUSR),
        .st_size = (int64_t)about.nFileSizeHigh << 32 | about.nFileSizeLow,
        .st_mtime = brt_since_1970(written) / BRT_TICKS_PER_SECOND};
    return 0;
}

int stat(const char *path, struct stat *status) {
    if (brt_is_device(path)) {
        *status = (struct stat){.st_mode = S_IFCHR | S_IWUSR};
        return 0;
    }
    HANDLE file = brt_open_handle(path, 0, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
    if (file == INVALID_HANDLE_VALUE) {
        return -1;
    }
    const int result = describe(file, status);
    CloseHandle(file);
    return result;
}

int fstat(int descriptor, struct stat *status) {
    return describe(handle_of(descriptor), status);
}

/* Opening it is the only way to learn what its access list allows. */
int access(const char *path, int mode) {
    const DWORD rights = (mode & W_OK ? FILE_WRITE_DATA : 0) | (mode & R_OK ? FILE_READ_DATA : 0);
    HANDLE file = brt_open_handle(path, rights, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
    return file != INVALID_HANDLE_VALUE && CloseHandle(file) ? 0 : -1;
}

int mkdir(const char *path, int mode) {
    (void)mode;
    wchar_t wide[PATH_MAX];
    return brt_widen_path(path, wide) && CreateDirectoryW(wide, NULL) ? 0 : brt_set_errno();
}

int unlink(const char *path) {
    wchar_t wide[PATH_MAX];
    return brt_widen_path(path, wide) && DeleteFileW(wide) ? 0 : brt_set_errno();
}

char *realpath(const char *path, char resolved[PATH_MAX]) {
    HANDLE file = brt_open_handle(path, 0, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
    if (file == INVALID_HANDLE_VALUE) {
        return NULL;
    }
    wchar_t wide[PATH_MAX];
    const DWORD length = GetFinalPathNameByHandleW(file, wide, PATH_MAX, VOLUME_NAME_DOS);
    CloseHandle(file);
    /* Some file systems cannot say, and then links stay as they are. */
    const bool is_known = (length > 0 && length < PATH_MAX) || brt_widen_path(path, wide);
    errno = ENAMETOOLONG;
    return is_known && brt_narrow_path(wide, resolved) ? resolved : NULL;
}

int fcntl(int descriptor, int command, int least) {
    (void)command, (void)least;
    HANDLE self = GetCurrentProcess();
    HANDLE copy;
    return DuplicateHandle(self, handle_of(descriptor), self, &copy, 0, FALSE,
                           DUPLICATE_SAME_ACCESS)
               ? brt_descriptor_of(copy, 0)
               : brt_set_errno();
}

/* The C runtime's own takes NUL for a terminal. */
int isatty(int descriptor) {
    DWORD mode;
    return GetConsoleMode(handle_of(descriptor), &mode);
}

static OVERLAPPED position(int64_t offset) {
    return (OVERLAPPED){.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
}

static DWORD at_once(size_t count) {
    return count < INT32_MAX ? (DWORD)count : INT32_MAX;
}

ssize_t pread(int descriptor, void *bytes, size_t count, int64_t offset) {
    OVERLAPPED at = position(offset);
    DWORD done = 0;
    return ReadFile(handle_of(descriptor), bytes, at_once(count), &done, &at) ||
                   GetLastError() == ERROR_HANDLE_EOF
               ? (ssize_t)done
               : brt_set_errno();
}

ssize_t pwrite(int descriptor, const void *bytes, size_t count, int64_t offset) {
    OVERLAPPED at = position(offset);
    DWORD done = 0;
    return WriteFile(handle_of(descriptor), bytes, at_once(count), &done, &at) ? (ssize_t)done
                                                                               : brt_set_errno();
}

static bool write_to_console(FILE *stream, const char *text, int length) {
    wchar_t *wide = _isatty(fileno(stream)) ? malloc(((size_t)length + 1) * sizeof *wide) : NULL;
    const int count = wide ? MultiByteToWideChar(CP_UTF8, 0, text, length, wide, length) : 0;
    const bool is_written =
        count && fflush(stream) == 0 &&
        WriteConsoleW(handle_of(fileno(stream)), wide, (DWORD)count, &(DWORD){0}, NULL);
    free(wide);
    return is_written;
}

static bool write_text(FILE *stream, const char *text, size_t length) {
    return write_to_console(stream, text, (int)length) || fwrite(text, 1, length, stream) == length;
}

int fputs(const char *text, FILE *stream) {
    return write_text(stream, text, strlen(text)) ? 0 : EOF;
}

int fprintf(FILE *stream, const char *format, ...) {
    char line[1024];
    char *text = line;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    if (length >= (int)sizeof line) {
        va_start(arguments, format);
        length = vasprintf(&text, format, arguments);
        va_end(arguments);
    }
    if (length < 0) {
        return -1;
    }
    const bool is_written = write_text(stream, text, (size_t)length);
    if (text != line) {
        free(text);
    }
    return is_written ? length : -1;
}

int dprintf(int descriptor, const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        return -1;
    }
    const bool is_written = write(descriptor, text, (unsigned)length) == length;
    free(text);
    return is_written ? length : -1;
}

char *stpcpy(char *to, const char *from) {
    const size_t length = strlen(from);
    return (char *)memcpy(to, from, length + 1) + length;
}

char *strsep(char **rest, const char *separators) {
    char *item = *rest;
    if (item) {
        char *end = item + strcspn(item, separators);
        *rest = *end ? end + 1 : NULL;
        *end = '\0';
    }
    return item;
}

char *strchrnul(const char *text, int character) {
    char *found = strchr(text, character);
    return found ? found : strchr(text, '\0');
}

char *strcasestr(const char *text, const char *part) {
    for (const size_t length = strlen(part); _strnicmp(text, part, length) != 0;) {
        if (!*text++) {
            return NULL;
        }
    }
    return (char *)text;
}

void *memrchr(const void *bytes, int byte, size_t count) {
    for (unsigned char *at = (unsigned char *)bytes + count; at > (unsigned char *)bytes;) {
        if (*--at == (unsigned char)byte) {
            return at;
        }
    }
    return NULL;
}

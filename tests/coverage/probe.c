/* A probe is killed as soon as it has answered, so gcov would never hear from it. This saves the
 * counts just before the last line of each answer is sent. */
#include <string.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the names are gcov's and the linker's */
void __gcov_dump(void);
void __gcov_reset(void);
ssize_t __real_write(int file, const void *text, size_t bytes);

ssize_t __wrap_write(int file, const void *text, size_t bytes) {
    if (memmem(text, bytes, "end ", 4)) {
        __gcov_dump();
        __gcov_reset();
    }
    return __real_write(file, text, bytes);
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* What the stand-in vendor libraries share. Each plays the file that STAND_IN_SCRIPT names, whose
 * lines are "API/NAME=VALUE" or "API/DEVICE/NAME=VALUE". The last line for a name counts.
 *
 * A name that is a function's, or "load", says what that call does: a number is returned, and
 * abort, segfault, exit, hang, linger, lock, print, flood, scribble and dawdle are acted out. Every
 * such call is logged in the script's name plus ".log". */
#ifndef BERTH_TESTS_STAND_INS_SCRIPT_H
#define BERTH_TESTS_STAND_INS_SCRIPT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { WHOLE_API = -1 };

extern const char *script_api;
extern int current_device;

/* It lasts for a few more calls. */
const char *text_of(int device, const char *name, const char *otherwise);

/* Takes the binary suffixes K, M and G. */
int64_t number_of(int device, const char *name, int64_t otherwise);

int device_count(void);

/* Returns the call's result, which is 0 unless the script says otherwise. */
int act(int device, const char *call);

typedef struct {
    bool is_known;
    unsigned domain, bus, slot;
} pci_address;

pci_address address_of(int device);
void copy_uuid(int device, void *bytes);

/* False, with zeros, if the script gives none. */
bool copy_luid(int device, void *bytes);

void *handle_of(int device);
int device_of(const void *handle);

/* A device has one buffer, and one kernel, which is wrong where the script has "miscomputes". */
enum { BUFFER_VALUES = 256 };
extern uint32_t device_buffer[BUFFER_VALUES];
void run_kernel(uint32_t *values, size_t count);

/* Defines a function that has no effect but its result. */
#define ONLY_ACTS(name)                       \
    int stand_in_##name(void) __asm__(#name); \
    int stand_in_##name(void) {               \
        return act(current_device, #name);    \
    }

#endif

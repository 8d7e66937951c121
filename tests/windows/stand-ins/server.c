/* Stands in for llama-server.exe: it prints its arguments, each in brackets, and ends with 7. */
#include "os/system.h"

#include <stdio.h>

int main(int argc, char **argv) {
    argv = brt_begin_program(&argc, argv);
    for (int i = 1; i < argc; i++) {
        char magic[5] = "";
        FILE *model = strcmp(argv[i - 1], "-m") ? NULL : fopen(argv[i], "r");
        printf("[%s]", argv[i]);
        if (model && fgets(magic, sizeof magic, model)) {
            fprintf(stderr, "error: the stand-in read %s\n", magic);
        }
    }
    return 7;
}

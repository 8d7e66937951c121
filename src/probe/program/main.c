#include <berth/devices.h>

#include <stdio.h>

int main(int argc, char **argv) {
    berth_probe_main(argc, argv);
    fputs("berth-probe " BERTH_VERSION " is started by the Berth library. Try 'berth devices'.\n",
          stderr);
    return 2;
}

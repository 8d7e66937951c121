berth_test(supernodes SOURCES test_supernodes.c systems.c LIBRARIES berth-sparse-static)
berth_test(cpu SOURCES test_cpu.c systems.c LIBRARIES berth-sparse-static)

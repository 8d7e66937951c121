foreach(part elimination order saved)
  berth_test(order-${part} SOURCES test_${part}.c patterns.c LIBRARIES berth-sparse-static)
endforeach()

if(CMAKE_C_FLAGS MATCHES --coverage)
  target_sources(berth-probe PRIVATE probe.c)
  target_link_options(berth-probe PRIVATE -Wl,--wrap=write)
endif()

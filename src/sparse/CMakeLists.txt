berth_objects(berth-solver . ../device)
target_sources(berth-solver PRIVATE ../os/pool.c ../os/cancel.c)
target_link_libraries(berth-solver PUBLIC ZLIB::ZLIB)

# A part that needs a library or a compiler flag says so in its own Part.cmake.
file(GLOB_RECURSE parts CONFIGURE_DEPENDS Part.cmake)
foreach(part ${parts})
  include(${part})
endforeach()

berth_library(berth-sparse berth-solver)
target_link_libraries(berth-sparse PRIVATE berth-base PUBLIC berth)
target_link_libraries(berth-sparse-static PUBLIC berth-static)

# A GPU's first kernels run in the probe.
target_link_libraries(berth-probe PRIVATE berth-sparse-static)
target_link_options(berth-probe PRIVATE -Wl,--undefined=brt_open_self_tested)

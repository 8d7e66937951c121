berth_test(base SOURCES test_base.c)
get_directory_property(clang DIRECTORY ${PROJECT_SOURCE_DIR}/src DEFINITION BERTH_CLANG_VERSION)
string(REGEX MATCH "^[0-9]+" major "${clang}")
target_compile_definitions(test-base PRIVATE CLANG_MAJOR=$<IF:$<BOOL:${major}>,${major},0>)

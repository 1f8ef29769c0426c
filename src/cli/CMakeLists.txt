find_package(CLI11 REQUIRED)
tapetum_layer(cli USES tapetum_toolchain tapetum_bundles tapetum_server LIBRARIES CLI11::CLI11)
# Only parser/ includes CLI11. Parsing takes no time, but optimising CLI11 does. An option on the
# sources themselves would part them, so it goes on the unit that joins them.
set_source_files_properties(
  ${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/tapetum_cli.dir/Unity/unity_parser_cxx.cxx
  PROPERTIES COMPILE_OPTIONS -O0)

add_executable(tapetum main.cpp)
target_link_libraries(tapetum PRIVATE tapetum_cli)
set_target_properties(tapetum PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

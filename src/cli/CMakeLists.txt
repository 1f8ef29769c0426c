find_package(CLI11 REQUIRED)
tapetum_layer(cli USES tapetum_toolchain tapetum_bundles tapetum_server LIBRARIES CLI11::CLI11)
# Parsing arguments takes no time, but optimising CLI11 does.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(tapetum main.cpp)
target_link_libraries(tapetum PRIVATE tapetum_cli)
set_target_properties(tapetum PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

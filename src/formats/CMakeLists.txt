pkg_check_modules(zip REQUIRED IMPORTED_TARGET libzip)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
tapetum_layer(formats USES tapetum_graph LIBRARIES PkgConfig::zip)
target_include_directories(tapetum_formats SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})

if(TAPETUM_TESTS)
  target_compile_definitions(tapetum_formats_tests
                             PRIVATE TAPETUM_ONNX_MANUAL="${PROJECT_SOURCE_DIR}/docs/onnx.md")
  add_executable(write_onnx_samples EXCLUDE_FROM_ALL
                 ${PROJECT_SOURCE_DIR}/tests/tools/write_onnx_samples.cpp)
  target_link_libraries(write_onnx_samples PRIVATE tapetum_formats tapetum_test_support)
  target_compile_options(write_onnx_samples PRIVATE -O0)
  add_dependencies(tests write_onnx_samples)
endif()

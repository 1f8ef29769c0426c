find_package(ZLIB REQUIRED)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
tapetum_layer(sam3 USES tapetum_sam LIBRARIES PkgConfig::utf8proc ZLIB::ZLIB TEST_LIBRARIES ZLIB::ZLIB)
# Too small to be worth units of their own.
file(GLOB parts modules/*.cpp text/*.cpp)
set_source_files_properties(${parts} PROPERTIES UNITY_GROUP sam3)

if(TAPETUM_TESTS)
  target_include_directories(tapetum_sam3_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  add_executable(trace_sam3 EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/tests/tools/trace_sam3.cpp)
  target_link_libraries(trace_sam3 PRIVATE tapetum_sam3)
  target_compile_options(trace_sam3 PRIVATE -O0)
  add_dependencies(tests trace_sam3)
endif()

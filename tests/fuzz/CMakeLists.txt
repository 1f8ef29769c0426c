find_package(ZLIB REQUIRED)
file(GLOB targets CONFIGURE_DEPENDS targets/*.cpp)
set(shared target.cpp onnx_mutator.cpp)
include_directories(${PROJECT_SOURCE_DIR}/tests)
add_compile_definitions(TAPETUM_MANIFESTS="${PROJECT_SOURCE_DIR}/bundles")

if(TAPETUM_FUZZ)
  include(driver/Fuzzers.cmake)
  return()
endif()

add_executable(tapetum_fuzz_tests EXCLUDE_FROM_ALL replay_test.cpp ${shared} ${targets})
target_link_libraries(tapetum_fuzz_tests PRIVATE tapetum_server tapetum_sam3 tapetum_bevformer
                                                 tapetum_ptv3 tapetum_bundles
                                                 tapetum_test_support ZLIB::ZLIB)
target_compile_definitions(tapetum_fuzz_tests
                           PRIVATE TAPETUM_KEPT_INPUTS="${CMAKE_CURRENT_SOURCE_DIR}/kept")
target_compile_options(tapetum_fuzz_tests PRIVATE -O0)
set_target_properties(tapetum_fuzz_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
gtest_discover_tests(tapetum_fuzz_tests TEST_PREFIX fuzz. DISCOVERY_MODE PRE_TEST
                     DISCOVERY_TIMEOUT 60)

# Compiled, though never linked here, so that it is linted and cannot fall behind.
add_library(tapetum_fuzz_driver OBJECT EXCLUDE_FROM_ALL driver/libfuzzer.cpp driver/unmapped_file.cpp)
target_link_libraries(tapetum_fuzz_driver PRIVATE tapetum_base)
target_compile_options(tapetum_fuzz_driver PRIVATE -O0)
set_target_properties(tapetum_fuzz_driver PROPERTIES UNITY_BUILD ON)
add_dependencies(tests tapetum_fuzz_tests tapetum_fuzz_driver)

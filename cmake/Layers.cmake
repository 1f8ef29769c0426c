# tapetum_layer(NAME [USES targets...] [LIBRARIES targets...] [TEST_LIBRARIES targets...])
#
# Makes the static library tapetum_NAME from the calling folder, and tapetum_NAME_tests from the
# folder that mirrors it under tests/. The tests link this layer and what it USES and no more, so
# a call against the arrows of docs/architecture.md fails to link. LIBRARIES stay private.
function(tapetum_layer name)
  cmake_parse_arguments(arg "" "" "USES;LIBRARIES;TEST_LIBRARIES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(tapetum_${name} STATIC ${sources})
  target_include_directories(tapetum_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(tapetum_${name} PUBLIC ${arg_USES} PRIVATE ${arg_LIBRARIES})

  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
  file(GLOB_RECURSE tests CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/${folder}/*.cpp)
  if(TAPETUM_TESTS AND tests)
    set(target tapetum_${name}_tests)
    add_executable(${target} EXCLUDE_FROM_ALL ${tests})
    target_link_libraries(${target} PRIVATE tapetum_${name} tapetum_test_support
                                            ${arg_TEST_LIBRARIES})
    # Tests spend their time in the library, and optimising their own code is slow.
    target_compile_options(${target} PRIVATE -O0)
    gtest_discover_tests(${target} TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST
                         DISCOVERY_TIMEOUT 60)
    add_dependencies(tests ${target})
  endif()
endfunction()

add_custom_target(tests)

# Compiles each folder's sources as one unit. Most of a file's time goes into the headers and
# templates that its neighbours need too.
function(tapetum_join_folders target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    # Highway's sources include themselves, once for each instruction set.
    file(STRINGS ${source} repeats REGEX "foreach_target\\.h")
    if(NOT repeats)
      get_filename_component(folder ${source} DIRECTORY)
      get_filename_component(folder ${folder} NAME)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
    endif()
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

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
  # Optimising instrumented code is slow, and only the layers that compute repay it.
  if(TAPETUM_SANITIZE AND NOT name MATCHES "^(base|graph|cpu|media)$")
    target_compile_options(tapetum_${name} PRIVATE -O0)
  endif()
  set(joined ON)
  if(name IN_LIST TAPETUM_APART OR TAPETUM_APART STREQUAL "all")
    set(joined OFF)
  endif()
  if(joined)
    tapetum_join_folders(tapetum_${name})
  endif()

  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
  file(GLOB_RECURSE tests CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/${folder}/*.cpp)
  if(TAPETUM_TESTS AND tests)
    set(target tapetum_${name}_tests)
    add_executable(${target} EXCLUDE_FROM_ALL ${tests})
    target_link_libraries(${target} PRIVATE tapetum_${name} tapetum_test_support
                                            ${arg_TEST_LIBRARIES})
    # Tests spend their time in the library, and optimising their own code is slow.
    target_compile_options(${target} PRIVATE -O0)
    if(joined)
      tapetum_join_folders(${target})
    endif()
    gtest_discover_tests(${target} TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST
                         DISCOVERY_TIMEOUT 60)
    add_dependencies(tests ${target})
  endif()
endfunction()

add_custom_target(tests)

# The extension. pip installs it; otherwise it joins links to the sources in build/python/tapetum.
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_DIR OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT nanobind_DIR AND NOT SKBUILD)
  message(STATUS "Leaving out the Python package, because ${Python_EXECUTABLE} has no nanobind")
  return()
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/bindings/*.cpp)
nanobind_add_module(tapetum_python STABLE_ABI PROTECT_STACK NB_SUPPRESS_WARNINGS NB_DOMAIN tapetum
                    ${sources})
get_target_property(nanobind_library tapetum_python LINK_LIBRARIES)
target_compile_options(${nanobind_library} PRIVATE -w)
target_include_directories(tapetum_python PRIVATE .)
target_link_libraries(tapetum_python PRIVATE tapetum_facade tapetum_cli)
# With one exported symbol, it can neither replace another extension's code nor be replaced by it.
target_link_options(tapetum_python PRIVATE LINKER:--as-needed
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/bindings/exports.map)
tapetum_join_folders(tapetum_python)
set_target_properties(tapetum_python PROPERTIES OUTPUT_NAME _native
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/tapetum)

if(SKBUILD)
  install(TARGETS tapetum_python DESTINATION tapetum)
  set(notices ${SKBUILD_METADATA_DIR}/licenses/third-party)
  tapetum_install_notices(${notices})
  file(GLOB licence ${NB_DIR}-*.dist-info/licenses/LICENSE)
  install(FILES ${licence} DESTINATION ${notices} RENAME nanobind)
  file(READ ${NB_DIR}/ext/robin_map/include/tsl/robin_map.h header)
  string(REGEX MATCH "^[^#]*" licence "${header}")
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/robin-map "${licence}")
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/robin-map DESTINATION ${notices})
else()
  set_target_properties(tapetum_python PROPERTIES EXCLUDE_FROM_ALL ON)
  file(GLOB modules CONFIGURE_DEPENDS tapetum/_tenstorrent tapetum/*.py tapetum/*.pyi tapetum/py.typed)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/tapetum)
  foreach(module IN LISTS modules ITEMS ${CMAKE_CURRENT_SOURCE_DIR}/tapetum/ros)
    cmake_path(GET module FILENAME name)
    file(CREATE_LINK ${module} ${CMAKE_CURRENT_BINARY_DIR}/tapetum/${name} SYMBOLIC)
  endforeach()
endif()

find_package(CURL REQUIRED)
find_path(BEAST_INCLUDE_DIR boost/beast/version.hpp REQUIRED)
tapetum_layer(server USES tapetum_models_common LIBRARIES CURL::libcurl)
target_include_directories(tapetum_server SYSTEM PRIVATE ${BEAST_INCLUDE_DIR})
# Too small to be worth a unit of its own.
file(GLOB label_studio label_studio/*.cpp)
set_source_files_properties(${label_studio} PROPERTIES UNITY_GROUP server)
# A request spends its time in the other layers, and optimising Asio and JSON's templates is slow.
target_compile_options(tapetum_server PRIVATE $<$<CONFIG:Release>:-O1>)

file(GLOB page CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/web/*.*)
set(embedded ${page} ${CMAKE_CURRENT_SOURCE_DIR}/openapi.json)
add_custom_command(
  OUTPUT embedded.cpp
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DFILES=${embedded}" -DOUTPUT=embedded.cpp
          -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  DEPENDS ${embedded} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  VERBATIM)
target_sources(tapetum_server PRIVATE embedded.cpp)

if(TAPETUM_TESTS)
  add_executable(write_miniatures EXCLUDE_FROM_ALL
                 ${PROJECT_SOURCE_DIR}/tests/tools/write_miniatures.cpp)
  target_link_libraries(write_miniatures PRIVATE tapetum_catalog tapetum_test_support)
  target_compile_options(write_miniatures PRIVATE -O0)
  add_dependencies(tests write_miniatures)
endif()

tapetum_layer(api USES tapetum_facade)
target_include_directories(tapetum_api PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(tapetum_api PUBLIC TAPETUM_INTERNAL)

add_library(tapetum_shared SHARED $<TARGET_OBJECTS:tapetum_api>)
add_library(Tapetum::tapetum ALIAS tapetum_shared)
target_link_libraries(tapetum_shared PRIVATE tapetum_facade)
target_include_directories(tapetum_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(tapetum_shared INTERFACE cxx_std_17)
# The pool's threads sleep in this library's code, so it must never be unloaded.
target_link_options(tapetum_shared PRIVATE LINKER:-z,nodelete LINKER:--as-needed
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(tapetum_shared PROPERTIES
                      OUTPUT_NAME tapetum
                      EXPORT_NAME tapetum
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                      VERSION ${PROJECT_VERSION}
                      # Until 1.0, a minor release may add fields to the options.
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

tapetum_layer(bevformer USES tapetum_models_common tapetum_media)
# The loops over pixels rely on the compiler to vectorise them, and must round as OpenCV's do.
set_source_files_properties(pixels.cpp PROPERTIES
                            COMPILE_OPTIONS "$<$<CONFIG:Release>:-O3>;-ffp-contract=off")

if(TAPETUM_TESTS)
  add_executable(resize_as_opencv EXCLUDE_FROM_ALL
                 ${PROJECT_SOURCE_DIR}/tests/tools/resize_as_opencv.cpp)
  target_link_libraries(resize_as_opencv PRIVATE tapetum_bevformer)
  add_dependencies(tests resize_as_opencv)
endif()

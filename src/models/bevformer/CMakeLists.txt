tapetum_layer(bevformer USES tapetum_models_common tapetum_media)
# The loops over pixels rely on the compiler to vectorise them, and must round as OpenCV's do.
set_source_files_properties(pixels.cpp PROPERTIES
                            COMPILE_OPTIONS "$<$<CONFIG:Release>:-O3>;-ffp-contract=off")

if(TAPETUM_TESTS)
  add_executable(bevformer_step EXCLUDE_FROM_ALL
                 ${PROJECT_SOURCE_DIR}/tests/tools/bevformer_step.cpp)
  target_link_libraries(bevformer_step PRIVATE tapetum_bevformer)
  add_dependencies(tests bevformer_step)
endif()

pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-cpp)
tapetum_layer(bundles USES tapetum_hub LIBRARIES PkgConfig::yaml)

if(TAPETUM_TESTS)
  target_compile_definitions(tapetum_bundles_tests
                             PRIVATE TAPETUM_MANIFESTS="${PROJECT_SOURCE_DIR}/bundles"
                                     TAPETUM_KEPT_BUNDLES="${PROJECT_SOURCE_DIR}/tests/bundles/kept")
endif()

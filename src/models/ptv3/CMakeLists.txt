pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-cpp)
tapetum_layer(ptv3 USES tapetum_models_common tapetum_media LIBRARIES PkgConfig::YAML)

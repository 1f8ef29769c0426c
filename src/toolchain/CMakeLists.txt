pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-cpp)
tapetum_layer(toolchain USES tapetum_catalog LIBRARIES PkgConfig::YAML)

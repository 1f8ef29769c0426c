if(NOT TARGET PkgConfig::HIGHWAY)
  pkg_check_modules(HIGHWAY REQUIRED IMPORTED_TARGET libhwy>=1.0.0)
endif()
tapetum_layer(cpu USES tapetum_compiler LIBRARIES PkgConfig::HIGHWAY)
# Kernels fuse multiplications and additions by hand, so that every code path rounds alike.
target_compile_options(tapetum_cpu PRIVATE -ffp-contract=off)

# Builds the engine's layers and their tests with no arm64 library but the compiler's own. The
# cross compiler searches /usr/include last, and the headers needed from there suit any processor.

find_package(Threads REQUIRED)
add_library(nlohmann_json::nlohmann_json INTERFACE IMPORTED)
add_library(PkgConfig::HIGHWAY INTERFACE IMPORTED)

# Used as headers only, fmt would be compiled anew in every file. This keeps one copy for all.
file(CONFIGURE OUTPUT fmt.cpp CONTENT "#define FMT_HEADER_ONLY\n#include <fmt/format.h>\n")
add_library(fmt STATIC ${PROJECT_BINARY_DIR}/fmt.cpp)
target_compile_options(fmt PRIVATE -O0 -fkeep-inline-functions)
add_library(fmt::fmt ALIAS fmt)

enable_testing()
include(GoogleTest)
add_subdirectory(/usr/src/googletest googletest EXCLUDE_FROM_ALL)
add_subdirectory(tests/support)

foreach(layer base graph compiler backends/cpu)
  add_subdirectory(src/${layer})
endforeach()
# The preset leaves the rest unoptimised, to build sooner; the kernels are tested as they ship.
target_compile_options(tapetum_cpu PRIVATE -O2)

cmake_minimum_required(VERSION 3.22)
project(Tapetum VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "A fast engine and toolchain for perception models")

option(TAPETUM_TESTS "Build the tests" ON)
option(TAPETUM_BENCHMARKS "Build the kernel benchmarks" ON)
# A newer compiler's new warning must not stop someone who only wants to run Tapetum.
string(REGEX MATCH "^(GNU 12|Clang 14)\\." tested "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
string(COMPARE NOTEQUAL "${tested}" "" tested)
option(TAPETUM_WERROR "Treat warnings as errors; the default with the compilers that CI uses" ${tested})
option(TAPETUM_ARM64_ENGINE "Cross-compile only the engine, to test it under emulation" OFF)
option(TAPETUM_FUZZ "Build only the parsers, for libFuzzer; the fuzz preset sets this" OFF)
set(TAPETUM_APART "" CACHE STRING "Layers to compile file by file while editing them, or all")
set(TAPETUM_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/Toolchain.cmake)
include(cmake/Layers.cmake)
include(cmake/Notices.cmake)

if(TAPETUM_ARM64_ENGINE)
  include(cmake/arm64/Engine.cmake)
  return()
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

if(TAPETUM_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  include(GoogleTest)
  add_subdirectory(tests/support)
endif()

# In dependency order; docs/architecture.md says what each may use.
foreach(layer base graph compiler formats backends/cpu backends/onnxruntime backends/tenstorrent
              runtime media hub models/common models/sam models/sam3 models/bevformer models/ptv3
              models/catalog toolchain bundles facade api server cli)
  add_subdirectory(src/${layer})
endforeach()

if(TAPETUM_TESTS OR TAPETUM_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
if(TAPETUM_FUZZ)
  return()
endif()

if(TAPETUM_BENCHMARKS)
  add_subdirectory(bench)
endif()

# pip builds only the extension. Other builds have it once they are given a Python with nanobind.
if(SKBUILD OR EXISTS "${Python_EXECUTABLE}")
  add_subdirectory(python)
endif()
if(NOT SKBUILD)
  include(cmake/Install.cmake)
endif()
if(TAPETUM_TESTS)
  add_subdirectory(examples)
endif()

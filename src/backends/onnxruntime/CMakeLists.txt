tapetum_layer(onnxruntime USES tapetum_compiler tapetum_formats LIBRARIES ${CMAKE_DL_LIBS})

# Only its C header is needed to build: the library is loaded when a provider is asked for.
# `scripts/build --onnxruntime` puts the header in the cache, and the glob notices its arrival.
set(cache "$ENV{XDG_CACHE_HOME}")
if(NOT cache)
  set(cache "$ENV{HOME}/.cache")
endif()
file(GLOB fetched CONFIGURE_DEPENDS ${cache}/tapetum-dev/onnxruntime/*.h)
find_path(TAPETUM_ONNXRUNTIME_HEADERS onnxruntime_c_api.h HINTS ${cache}/tapetum-dev/onnxruntime
          PATH_SUFFIXES onnxruntime onnxruntime/core/session
          DOC "The folder of onnxruntime_c_api.h, version 1.24 or later")
set(header ${TAPETUM_ONNXRUNTIME_HEADERS}/onnxruntime_c_api.h)
set(recent "")
if(EXISTS ${header})
  file(STRINGS ${header} recent REGEX "^#define ORT_API_VERSION (2[4-9]|[3-9][0-9])")
endif()

if(recent)
  target_include_directories(tapetum_onnxruntime SYSTEM PRIVATE ${TAPETUM_ONNXRUNTIME_HEADERS})
  set(left_out ${CMAKE_CURRENT_SOURCE_DIR}/absent/*.cpp)
else()
  message(STATUS "Leaving out ONNX Runtime, for want of onnxruntime_c_api.h 1.24 or later")
  unset(TAPETUM_ONNXRUNTIME_HEADERS CACHE)
  set(left_out ${CMAKE_CURRENT_SOURCE_DIR}/loaded/*.cpp)
endif()
file(GLOB left_out ${left_out})
get_target_property(sources tapetum_onnxruntime SOURCES)
list(REMOVE_ITEM sources ${left_out})
set_target_properties(tapetum_onnxruntime PROPERTIES SOURCES "${sources}")
if(recent)
  # Never built, but it gives the linter the stand-in's flags.
  add_library(tapetum_onnxruntime_absent OBJECT EXCLUDE_FROM_ALL ${left_out})
  target_link_libraries(tapetum_onnxruntime_absent PRIVATE tapetum_compiler tapetum_formats)
endif()

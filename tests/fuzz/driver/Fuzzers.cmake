# Makes fuzz_NAME of each target. Instrumented code is slow to compile, so the layers are cut down
# to their parsers, and no back end is built.

# cut_layer(LAYER INCLUDE|EXCLUDE PATTERN), where the pattern is a source without its extension.
function(cut_layer layer mode pattern)
  get_target_property(sources tapetum_${layer} SOURCES)
  list(FILTER sources ${mode} REGEX "/(${pattern})\\.cpp$")
  set_property(TARGET tapetum_${layer} PROPERTY SOURCES ${sources})
endfunction()

cut_layer(base EXCLUDE "mapped_file")
target_sources(tapetum_base PRIVATE ${CMAKE_CURRENT_LIST_DIR}/unmapped_file.cpp)
cut_layer(media INCLUDE "clouds/[a-z0-9_]+|space/pose|base64|brush|compact_mask|image|mask|rle")
cut_layer(models_common INCLUDE "request_fields|service_cache")
cut_layer(sam INCLUDE "prompt|prompt_json|serving/arrays")
cut_layer(sam3 INCLUDE "text/[a-z_]+")
cut_layer(server EXCLUDE "http/[a-z_]+|handler")
foreach(property LINK_LIBRARIES INTERFACE_LINK_LIBRARIES)
  set_property(TARGET tapetum_models_common PROPERTY ${property}
               tapetum_formats tapetum_hub tapetum_media)
endforeach()

add_library(driver OBJECT driver/libfuzzer.cpp target.cpp ../support/sandbox.cpp)
target_link_libraries(driver PUBLIC tapetum_base)
target_link_options(driver INTERFACE -fsanitize=fuzzer)
set_target_properties(driver PROPERTIES UNITY_BUILD ON)

function(add_fuzzer name)
  add_executable(fuzz_${name} targets/${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE driver ${ARGN})
  set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endfunction()

add_fuzzer(cdr tapetum_media)
add_fuzzer(manifests tapetum_bundles)
add_fuzzer(npy tapetum_formats tapetum_media)
add_fuzzer(onnx tapetum_formats)
target_sources(fuzz_onnx PRIVATE onnx_mutator.cpp)
add_fuzzer(pcd tapetum_media)
add_fuzzer(ply tapetum_media)
add_fuzzer(pytorch tapetum_formats)
add_fuzzer(requests tapetum_server tapetum_sam)
add_fuzzer(rle tapetum_media)
add_fuzzer(safetensors tapetum_formats)
add_fuzzer(tokenizer tapetum_sam3 ZLIB::ZLIB)

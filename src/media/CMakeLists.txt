find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(TIFF REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(WEBP REQUIRED IMPORTED_TARGET libwebp libwebpdemux)
pkg_check_modules(LZF REQUIRED IMPORTED_TARGET liblzf)
pkg_check_modules(HIGHWAY REQUIRED IMPORTED_TARGET libhwy)

set(libraries JPEG::JPEG PNG::PNG TIFF::TIFF ZLIB::ZLIB PkgConfig::WEBP PkgConfig::HIGHWAY
              PkgConfig::LZF)
tapetum_layer(media USES tapetum_base LIBRARIES ${libraries} TEST_LIBRARIES ${libraries})
# The plain loops over pixels rely on the compiler to vectorise them.
target_compile_options(tapetum_media PRIVATE $<$<CONFIG:Release>:-O3>)
# A fused multiply-add would round differently from Pillow and pycocotools.
set_source_files_properties(resize_filter.cpp rasterise.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)

if(TAPETUM_TESTS)
  add_executable(convert_image EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/tests/tools/convert_image.cpp)
  target_link_libraries(convert_image PRIVATE tapetum_media)
  add_dependencies(tests convert_image)
endif()

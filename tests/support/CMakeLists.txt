add_library(tapetum_test_support STATIC EXCLUDE_FROM_ALL sandbox.cpp tensors.cpp)
target_include_directories(tapetum_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(tapetum_test_support PUBLIC tapetum_base GTest::gmock GTest::gtest_main)

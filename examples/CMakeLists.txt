cmake_minimum_required(VERSION 3.16)
project(TapetumExamples CXX)

if(NOT TARGET Tapetum::tapetum)
  find_package(Tapetum REQUIRED)
endif()

foreach(example segment refine)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE Tapetum::tapetum)
endforeach()

# Builds on its own against an installed dumpdiff: cmake -S scripts/examples -B build-examples
cmake_minimum_required(VERSION 3.22)
project(dumpdiff_examples LANGUAGES CXX)

if(NOT TARGET dumpdiff::dumpdiff)
  find_package(dumpdiff 0.1 REQUIRED)
endif()
find_package(TBB REQUIRED)

add_executable(capture_replay capture_replay.cpp)
target_link_libraries(capture_replay PRIVATE dumpdiff::dumpdiff TBB::tbb)

# The kernels and their tests alone, for scripts/test-arm.sh. ARM_ROOT is where it unpacked Debian's arm64 packages.
cmake_minimum_required(VERSION 3.22)
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
project(dumpdiff_arm_kernels LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(DUMPDIFF_WERROR ON)
include(../layers.cmake)

get_filename_component(top ../../.. ABSOLUTE)
file(GLOB code CONFIGURE_DEPENDS
  ${top}/compare/*.cpp ${top}/compare/attention/*.cpp ${top}/compare/rules/*.cpp ${top}/formats/core/*.cpp
  ${top}/formats/text/strings.cpp ${top}/pipeline/tools/demo/run_writer.cpp)
file(GLOB kernels CONFIGURE_DEPENDS ${top}/compare/simd/*.cpp)
file(GLOB tests CONFIGURE_DEPENDS ${top}/tests/compare/kernels/*.cpp)
add_executable(kernel_tests ${code} ${kernels} ${tests})
set_target_properties(kernel_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(${code} PROPERTIES UNITY_GROUP code)
set_source_files_properties(${tests} PROPERTIES UNITY_GROUP tests)
target_include_directories(kernel_tests PRIVATE ${top})
target_include_directories(kernel_tests SYSTEM PRIVATE ${ARM_ROOT}/usr/include)
# The tests call little of the files from other folders, so the linker need not resolve the rest.
target_compile_options(kernel_tests PRIVATE -ffunction-sections -fdata-sections)
target_link_options(kernel_tests PRIVATE LINKER:--gc-sections)
target_link_directories(kernel_tests PRIVATE ${ARM_ROOT}/usr/lib/aarch64-linux-gnu)
target_link_libraries(kernel_tests PRIVATE dumpdiff_options hwy tbb fmt gtest_main gmock gtest)

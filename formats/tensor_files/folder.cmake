find_package(ZLIB REQUIRED)
target_link_libraries(${target} PRIVATE ZLIB::ZLIB)
target_compile_definitions(${target} PRIVATE ZLIB_CONST)
# The name of its CMake target differs between versions.
find_path(UTFCPP_FOLDER utf8.h PATH_SUFFIXES utf8cpp REQUIRED)
target_include_directories(${target} SYSTEM PRIVATE ${UTFCPP_FOLDER})

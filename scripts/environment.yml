# Everything that builds dumpdiff without root: conda env create -f scripts/environment.yml
name: dumpdiff
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cxx-compiler
  - cmake>=3.22
  - ninja
  - pkg-config
  - cli11
  - cpp-expected
  - fast_float
  - flatbuffers
  - fmt
  - libabseil
  - libhwy
  - libpng
  - mimalloc
  - nlohmann_json
  - simdjson
  - tbb-devel
  - tomlplusplus
  - utfcpp
  - zlib
  - zstd
  # The Python package
  - python>=3.9
  - numpy
  - pip
  - pybind11
  - setuptools
  - wheel
  # Tests and benchmarks
  - benchmark
  - gmock
  - gtest

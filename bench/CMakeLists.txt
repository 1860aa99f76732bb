find_package(benchmark REQUIRED)
find_package(TBB REQUIRED)

# Each folder of sources is one program: bench/kernels is bench_kernels.
dumpdiff_source_folders(folders)
foreach(folder ${folders})
  add_executable(bench_${folder})
  dumpdiff_add_sources(bench_${folder} ${folder})
  target_link_libraries(bench_${folder} PRIVATE dumpdiff_pipeline benchmark::benchmark TBB::tbb)
endforeach()

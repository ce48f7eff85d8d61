# What the benchmarks compare Tenfold with. Python loads these through ctypes.

add_library(libm_chains MODULE EXCLUDE_FROM_ALL libm_chains.cc)

# Linking with -ffast-math would make the whole process flush subnormals, so only compiling has it.
add_library(handwritten MODULE EXCLUDE_FROM_ALL handwritten.cc)
target_compile_options(handwritten PRIVATE -O3 -march=native -ffast-math -ffp-contract=fast)
find_package(OpenMP QUIET COMPONENTS CXX)
if(OpenMP_CXX_FOUND)
  target_sources(handwritten PRIVATE handwritten_science.cc)
  target_link_libraries(handwritten PRIVATE OpenMP::OpenMP_CXX)
endif()

add_library(call_overheads MODULE EXCLUDE_FROM_ALL call_overheads.cc)
target_link_libraries(call_overheads PRIVATE tenfold::tenfold)

add_library(fma_peak MODULE EXCLUDE_FROM_ALL fma_peak.cc)
target_compile_options(fma_peak PRIVATE -O3 -march=native -ffp-contract=fast)
target_link_libraries(fma_peak PRIVATE Threads::Threads)

add_executable(fingerprints EXCLUDE_FROM_ALL fingerprints.cc ../tests/ops/case_file.cc)
target_compile_options(fingerprints PRIVATE -O0)
target_link_libraries(fingerprints PRIVATE program_fuzzer CLI11::CLI11)

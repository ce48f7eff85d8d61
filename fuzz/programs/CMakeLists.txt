find_package(GTest REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/main.cc$")
add_library(program_fuzzer STATIC ${sources})
target_include_directories(program_fuzzer PUBLIC .. ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(program_fuzzer PRIVATE -O1)
target_link_libraries(program_fuzzer PUBLIC tenfold_internals GTest::gtest)

add_executable(fuzz_programs main.cc)
target_compile_options(fuzz_programs PRIVATE -O0)
target_link_libraries(fuzz_programs PRIVATE program_fuzzer CLI11::CLI11)

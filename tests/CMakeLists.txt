find_package(GTest REQUIRED)

# One GoogleTest program for each folder that holds *_test.cc files.
file(GLOB test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cc)
list(TRANSFORM test_sources REPLACE "/.*" "" OUTPUT_VARIABLE suites)
list(REMOVE_DUPLICATES suites)
foreach(suite IN LISTS suites)
  file(GLOB sources CONFIGURE_DEPENDS ${suite}/*.cc)
  add_executable(${suite}_test ${sources})
  target_include_directories(${suite}_test PRIVATE .)
  target_compile_definitions(${suite}_test PRIVATE TENFOLD_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
  target_compile_options(${suite}_test PRIVATE -O0)  # test bodies are slow to optimise, quick to run
  target_link_libraries(${suite}_test PRIVATE tenfold_internals GTest::gmock GTest::gtest_main)
  add_test(NAME ${suite} COMMAND ${suite}_test)
endforeach()
target_link_libraries(accuracy_test PRIVATE tenfold_references)
target_sources(fuzz_test PRIVATE ops/case_file.cc)
target_link_libraries(fuzz_test PRIVATE program_fuzzer)

# For `make race-check`: the layers that start threads, and their tests, under ThreadSanitizer.
file(GLOB threaded CONFIGURE_DEPENDS ../src/runtime/*.cc ../src/devices/*.cc runtime/*.cc devices/*.cc)
add_executable(race_check EXCLUDE_FROM_ALL ${threaded})
target_include_directories(race_check PRIVATE ../src)
# GCC warns of the pool's fence, which only orders a wake-up and guards no data.
target_compile_options(race_check PRIVATE -fsanitize=thread -O1 -g1 $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
target_link_options(race_check PRIVATE -fsanitize=thread)
target_link_libraries(race_check PRIVATE tenfold_ir tenfold_support GTest::gmock GTest::gtest_main)

add_test(NAME install COMMAND ${CMAKE_COMMAND}
  -DSOURCE=${PROJECT_SOURCE_DIR} -DBUILD=${PROJECT_BINARY_DIR} -DGENERATOR=${CMAKE_GENERATOR}
  -DCOMPILER=${CMAKE_CXX_COMPILER} "-DFLAGS=${CMAKE_CXX_FLAGS}"
  -P ${CMAKE_CURRENT_SOURCE_DIR}/project/install_test.cmake)

add_test(NAME stablehlo COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/stablehlo/run $<TARGET_FILE:tenfold_cli>)
set_tests_properties(stablehlo PROPERTIES SKIP_RETURN_CODE 77)

# A layer's include path must not reach a layer that it does not use.
foreach(pair IN ITEMS plan:kernel/ir.h elements:plan/plan.h algorithms:passes/rules.h)
  string(REGEX MATCH "(.*):(.*)" matched ${pair})
  set(folders "$<TARGET_PROPERTY:tenfold_${CMAKE_MATCH_1},INCLUDE_DIRECTORIES>")
  add_test(NAME layer_${CMAKE_MATCH_1} COMMAND_EXPAND_LISTS COMMAND ${CMAKE_CXX_COMPILER}
    "-I$<JOIN:${folders},;-I>" -std=c++20 -include ${CMAKE_MATCH_2} -x c++ -fsyntax-only /dev/null)
  set_tests_properties(layer_${CMAKE_MATCH_1} PROPERTIES
    PASS_REGULAR_EXPRESSION "${CMAKE_MATCH_2}(: No such file|' file not found)")
endforeach()

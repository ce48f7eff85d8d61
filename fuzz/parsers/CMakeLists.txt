# Every build compiles the fuzzers' code. Only the fuzz preset links it, with libFuzzer and with
# just the layers that read files.

function(tenfold_fuzzer_objects name)
  add_library(${name} OBJECT ${ARGN})
  target_include_directories(${name} PRIVATE
    . ${PROJECT_SOURCE_DIR}/tests ${PROJECT_BINARY_DIR}/layers/driver)
  target_link_libraries(${name} PRIVATE tenfold_formats)
  if(TENFOLD_LIBFUZZER)
    target_precompile_headers(${name} REUSE_FROM tenfold_support)
  else()
    target_compile_options(${name} PRIVATE -O0)
  endif()
endfunction()

function(tenfold_fuzzer name)
  cmake_parse_arguments(ARG "" "MUTATOR" "SOURCES" ${ARGN})
  tenfold_fuzzer_objects(fuzz_${name}_objects targets/${name}.cc)
  if(NOT TENFOLD_LIBFUZZER)
    return()
  endif()
  add_executable(fuzz_${name} ${ARG_SOURCES})
  target_include_directories(fuzz_${name} PRIVATE ${PROJECT_BINARY_DIR}/layers/driver)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(fuzz_${name} PRIVATE fuzz_${name}_objects fuzz_common
                        tenfold_formats tenfold_interpreter tenfold_ir tenfold_support)
  if(ARG_MUTATOR)
    target_link_libraries(fuzz_${name} PRIVATE fuzz_mutator fuzz_${ARG_MUTATOR}_mutator)
  endif()
  add_dependencies(parser_fuzzers fuzz_${name})
endfunction()

if(TENFOLD_LIBFUZZER)
  add_custom_target(parser_fuzzers)
  set_property(SOURCE ${PROJECT_SOURCE_DIR}/src/formats/tensorflow/import/partial_evaluation.cc
               TARGET_DIRECTORY tenfold_formats PROPERTY COMPILE_DEFINITIONS TENFOLD_FUZZING)
  target_precompile_headers(tenfold_support PRIVATE
    <algorithm> <cmath> <complex> <functional> <map> <memory> <numeric> <optional> <ranges> <set> <span>
    <string> <unordered_map> <unordered_set> <variant> <vector> <fmt/core.h>)
  foreach(layer IN ITEMS ir interpreter formats)
    target_precompile_headers(tenfold_${layer} REUSE_FROM tenfold_support)
  endforeach()
endif()

tenfold_fuzzer_objects(fuzz_common target.cc round_trip.cc)
tenfold_fuzzer_objects(fuzz_mutator mutators/mutator.cc)
tenfold_fuzzer_objects(fuzz_text_mutator mutators/text.cc)
tenfold_fuzzer_objects(fuzz_protobuf_mutator mutators/protobuf.cc)

tenfold_fuzzer(hlo MUTATOR text)
tenfold_fuzzer(stablehlo_text MUTATOR text)
tenfold_fuzzer(stablehlo_bytecode)
tenfold_fuzzer(graph_def MUTATOR protobuf)
tenfold_fuzzer(text_proto MUTATOR text)
tenfold_fuzzer(checkpoint MUTATOR protobuf)
tenfold_fuzzer(numpy)
tenfold_fuzzer(saved_code SOURCES ${PROJECT_SOURCE_DIR}/src/driver/saved_image.cc)

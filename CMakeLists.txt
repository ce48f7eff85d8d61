cmake_minimum_required(VERSION 3.22)
project(tenfold VERSION 0.1.0 LANGUAGES C CXX)

option(TENFOLD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TENFOLD_LIBFUZZER "Link the parser fuzzers, as the fuzz preset does" OFF)
option(TENFOLD_WERROR "Treat warnings as errors" OFF)

include(cmake/Toolchain.cmake)
include(cmake/Layers.cmake)

include(cmake/Dependencies.cmake)
include(cmake/Llvm.cmake)

tenfold_layer(support USES fmt::fmt-header-only)
tenfold_layer(ir USES support)
tenfold_layer(algorithms USES ir)
tenfold_layer(interpreter USES ir)
tenfold_layer(formats USES algorithms interpreter ZLIB::ZLIB)
tenfold_layer(passes USES interpreter)
tenfold_layer(kernel USES support)
tenfold_layer(math USES kernel)
tenfold_layer(plan USES ir)
tenfold_layer(elements USES ir math)
tenfold_layer(cpu USES plan elements)
tenfold_layer(llvm USES kernel PRIVATE tenfold_llvm_libraries)
tenfold_layer(runtime USES support Threads::Threads)
tenfold_layer(devices USES ir runtime)
tenfold_layer(driver USES formats passes cpu llvm devices)
tenfold_layer(aot USES driver)
tenfold_embed(aot shipped/compiled_function.h shipped/tenfold_pool.h)
tenfold_layer(accuracy USES driver)
target_compile_options(tenfold_accuracy PRIVATE -fno-trapping-math)  # lets choices be vectorised
tenfold_core_library()

# Only the command and the tests link this, so the library needs neither MPFR nor MPC.
tenfold_layer(references USES internals MPC::mpc MPC::mpfr MPC::gmp)

add_subdirectory(src/cli)
add_subdirectory(src/pjrt)
add_subdirectory(src/mpi)
add_subdirectory(src/python)
include(cmake/Python.cmake)
include(cmake/Install.cmake)
include(cmake/TenfoldAddLibrary.cmake)

if(TENFOLD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(fuzz/programs)
  add_subdirectory(bench)
  add_subdirectory(fuzz/parsers)
  add_subdirectory(examples EXCLUDE_FROM_ALL)  # the install test builds them
endif()

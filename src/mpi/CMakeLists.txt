find_package(MPI COMPONENTS C QUIET)
if(NOT MPI_C_FOUND)
  message(STATUS "MPI was not found (libopenmpi-dev), so a job can have only one process")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(tenfold_mpi MODULE ${sources})
add_dependencies(tenfold_pjrt tenfold_mpi)  # the plugin loads it when a job needs it

# Like a layer, the module reaches its own headers through a link to its folder.
set(view ${PROJECT_BINARY_DIR}/layers/mpi)
file(MAKE_DIRECTORY ${view})
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${view}/mpi SYMBOLIC)
target_include_directories(tenfold_mpi PRIVATE ${view})

target_compile_definitions(tenfold_mpi PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
target_link_libraries(tenfold_mpi PRIVATE tenfold_internals MPI::MPI_C ${CMAKE_DL_LIBS})
target_link_options(tenfold_mpi PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(tenfold_mpi PROPERTIES INSTALL_RPATH "$ORIGIN")

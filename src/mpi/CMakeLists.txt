find_package(MPI COMPONENTS C QUIET)
if(NOT MPI_C_FOUND)
  message(STATUS "MPI was not found (libopenmpi-dev), so a job can have only one process")
  return()
endif()

tenfold_front(mpi MODULE)
add_dependencies(tenfold_pjrt tenfold_mpi)  # the plugin loads it when a job needs it
target_compile_definitions(tenfold_mpi PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
target_link_libraries(tenfold_mpi PRIVATE MPI::MPI_C ${CMAKE_DL_LIBS})

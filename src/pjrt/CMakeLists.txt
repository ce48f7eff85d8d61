tenfold_front(pjrt SHARED)
target_compile_definitions(tenfold_pjrt PRIVATE TENFOLD_VERSION="${PROJECT_VERSION}")
target_link_libraries(tenfold_pjrt PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(tenfold_pjrt PRIVATE
  LINKER:-z,nodelete)  # its signal and fork handlers outlive a dlclose

tenfold_view(cli)
tenfold_batches(cli APART command_line.cc)
add_executable(tenfold_cli ${sources})
target_include_directories(tenfold_cli PRIVATE ${view})
set_target_properties(tenfold_cli PROPERTIES OUTPUT_NAME tenfold EXPORT_NAME cli)
add_executable(tenfold::cli ALIAS tenfold_cli)
target_link_libraries(tenfold_cli PRIVATE tenfold_references CLI11::CLI11)

# CLI11 is slow to optimise, and parses one command line.
set_source_files_properties(command_line.cc PROPERTIES
  COMPILE_OPTIONS -O0 COMPILE_DEFINITIONS TENFOLD_VERSION="${PROJECT_VERSION}")

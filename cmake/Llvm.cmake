# LLVM 19, linked statically.

llvm_map_components_to_libnames(llvm_libraries
  core transformutils runtimedyld X86CodeGen X86AsmParser AArch64CodeGen WebAssemblyCodeGen)

add_library(tenfold_llvm_libraries INTERFACE)
target_include_directories(tenfold_llvm_libraries SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(tenfold_llvm_libraries INTERFACE ${llvm_libraries})

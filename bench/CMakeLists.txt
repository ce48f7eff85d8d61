# What the benchmarks compare Tenfold with. Python loads these through ctypes.

add_library(libm_chains MODULE EXCLUDE_FROM_ALL libm_chains.cc)

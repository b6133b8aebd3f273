# Its vectors are passed only inside the file, so their calling convention does not matter.
set_source_files_properties(sixteen_lanes.cpp PROPERTIES COMPILE_OPTIONS -Wno-psabi)
hilo_add_gtest(fused_kernels hilo_internal
  call.cpp malformed_test.cpp products_test.cpp resources_test.cpp rows_test.cpp sixteen_lanes.cpp)
if(HILO_SANITIZE MATCHES "thread") # The others only compute, and would take minutes.
  set_property(TEST fused_kernels APPEND PROPERTY ENVIRONMENT "GTEST_FILTER=*Concurrent*")
endif()

hilo_add_pytest(fused_kernels_on_xla .)

# Host calls on the mock plugin over the mock driver. No test here has a real GPU.
add_library(gpu_kernels MODULE gpu_kernels.cpp)
target_include_directories(gpu_kernels PRIVATE ..)
target_link_libraries(gpu_kernels PRIVATE hilo_pjrt_header mock_cuda)
set_target_properties(gpu_kernels PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests" PREFIX "")

hilo_add_gtest(gpu_calls hilo gpu_calls_test.cpp)
target_link_libraries(gpu_calls_test PRIVATE mock_cuda runtime_test_programs ${CMAKE_DL_LIBS})
add_dependencies(gpu_calls_test gpu_kernels hilo-compile-helper mock_plugin)

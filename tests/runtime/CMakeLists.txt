# Once it is loaded, its name makes it the driver that Hilo finds.
add_library(mock_cuda SHARED mock_cuda.cpp)
set_target_properties(mock_cuda PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/mock_cuda")

# A plugin that forwards to the real one, and can misbehave or pass for an accelerator.
add_library(mock_plugin MODULE
  mock_faults.cpp mock_gpu_calls.cpp mock_gpu_compiler.cpp mock_gpu_memory.cpp mock_gpu_nodes.cpp mock_plugin.cpp)
target_link_libraries(mock_plugin PRIVATE hilo_pjrt_header mock_cuda ${CMAKE_DL_LIBS})
# One function stands in for all of the plugin's, and the driver's opaque types have other names here.
if(HILO_SANITIZE AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  target_compile_options(mock_cuda PRIVATE -fno-sanitize=function)
  target_compile_options(mock_plugin PRIVATE -fno-sanitize=function)
endif()
set_target_properties(mock_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests" PREFIX "")

add_library(runtime_test_programs OBJECT programs.cpp)
target_link_libraries(runtime_test_programs PRIVATE hilo hilo_test_support)

hilo_add_gtest(runtime hilo
  async_test.cpp
  buffer_test.cpp
  bundle_test.cpp
  cache_test.cpp
  call_test.cpp
  compile_test.cpp
  device_test.cpp
  fork_test.cpp
  plugin_test.cpp
  program_test.cpp)
target_link_libraries(runtime_test PRIVATE runtime_test_programs ${CMAKE_DL_LIBS})
add_dependencies(runtime_test mock_plugin)

hilo_add_gtest(faults hilo fault_test.cpp)
target_link_libraries(faults_test PRIVATE runtime_test_programs ${CMAKE_DL_LIBS})
add_dependencies(faults_test mock_plugin)

hilo_add_pytest(cache_processes test_processes.py)

find_package(GTest REQUIRED)
include(GoogleTest)

set(HILO_SHARED_DIR "${PROJECT_SOURCE_DIR}/../shared" CACHE PATH "Outside test inputs; tests skip without them")
set(HILO_TEST_PYTHON "" CACHE FILEPATH "A Python with the packages of tests/requirements.txt")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
# No test is timed, and the optimiser is half of what they cost to build.
add_compile_options(-O0)

add_library(hilo_test_support OBJECT support/main.cpp support/support.cpp)
hilo_compile_by_folder(hilo_test_support)
target_include_directories(hilo_test_support PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(hilo_test_support PUBLIC GTest::gtest GTest::gmock)

# Paths reach the tests through the environment, so that objects are the same in every checkout.
set(hilo_test_environment
  "HILO_TEST_SHARED_DIR=${HILO_SHARED_DIR}"
  "HILO_TEST_SOURCE_DIR=${PROJECT_SOURCE_DIR}"
  "HILO_TEST_BUILD_DIR=${PROJECT_BINARY_DIR}")
if(HILO_SANITIZE) # These count page faults, and a sanitizer's allocator makes its own.
  list(APPEND hilo_test_environment "GTEST_FILTER=-Scratch.FaultsOnlyOnce:Recycling.ScratchIsNotFaultedInAgain")
endif()

# The suites that ThreadSanitizer runs.
set(hilo_threaded_suites c devices fused_kernels gpu_calls host lapack passes runtime sharing trace weights)
add_custom_target(threaded_tests)

# hilo_add_gtest(NAME LIBRARY SOURCE...): LIBRARY is hilo for the public API, or hilo_internal.
function(hilo_add_gtest name library)
  add_executable(${name}_test ${ARGN})
  hilo_compile_by_folder(${name}_test)
  target_link_libraries(${name}_test PRIVATE ${library} hilo_test_support)
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${hilo_test_environment}")
  if(name IN_LIST hilo_threaded_suites)
    add_dependencies(threaded_tests ${name}_test)
    set_tests_properties(${name} PROPERTIES LABELS threads)
  endif()
endfunction()

# hilo_add_pytest(NAME PATH...): tests that need NumPy or JAX as the referee.
function(hilo_add_pytest name)
  if(NOT HILO_TEST_PYTHON)
    message(STATUS "HILO_TEST_PYTHON is not set, so the ${name} tests are left out")
    return()
  endif()
  add_test(NAME ${name} COMMAND "${HILO_TEST_PYTHON}" -B -m pytest -q -rs -p no:cacheprovider ${ARGN}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${hilo_test_environment}")
endfunction()

add_subdirectory(agreement)
add_subdirectory(bytecode)
add_subdirectory(c)
add_subdirectory(cli)
add_subdirectory(core)
add_subdirectory(devices)
add_subdirectory(docs)
add_subdirectory(examples)
add_subdirectory(faults)
add_subdirectory(formats)
add_subdirectory(fused_kernels)
add_subdirectory(fusion)
add_subdirectory(fuzz)
add_subdirectory(gpu)
add_subdirectory(host)
add_subdirectory(ir)
add_subdirectory(iree)
add_subdirectory(kernels)
add_subdirectory(passes)
add_subdirectory(processes)
add_subdirectory(runtime)
add_subdirectory(sharing)
add_subdirectory(package)
add_subdirectory(trace)
add_subdirectory(transforms)
add_subdirectory(weights)

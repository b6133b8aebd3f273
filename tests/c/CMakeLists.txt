hilo_add_gtest(c hilo lifetime_test.cpp layout.c)
target_link_libraries(c_test PRIVATE runtime_test_programs ${CMAKE_DL_LIBS})
add_dependencies(c_test mock_plugin)
set_source_files_properties(layout.c PROPERTIES COMPILE_OPTIONS "-pedantic-errors;-Werror=padded;-Werror=strict-prototypes")
if(HILO_SANITIZE MATCHES "thread") # Its operator new takes the place of the test's, and IREE cannot run under it.
  target_link_options(c_test PRIVATE LINKER:--allow-multiple-definition)
  set_property(TEST c APPEND PROPERTY ENVIRONMENT "GTEST_FILTER=-Guard.RunningOutOfMemory*:Engines/*/1")
endif()

# Python cannot load a library that needs a sanitizer's runtime.
if(NOT HILO_SANITIZE)
  add_dependencies(c_test user_kernels)
  hilo_add_pytest(c_through_ffi .)
endif()

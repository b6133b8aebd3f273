add_executable(ir_reprint reprint.cpp)
target_link_libraries(ir_reprint PRIVATE hilo_internal)

hilo_add_pytest(ir_printing test_printing.py)
hilo_add_gtest(ir hilo_internal
  ir_test.cpp
  text_test.cpp
  verifier_test.cpp
  version_test.cpp)
add_dependencies(ir_test hilo-compile-helper)

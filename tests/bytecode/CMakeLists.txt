hilo_add_gtest(bytecode hilo_internal assembled_test.cpp assembler.cpp files_test.cpp)
hilo_add_pytest(bytecode_referee test_against_jaxlib.py)

hilo_add_gtest(trace hilo trace_test.cpp)

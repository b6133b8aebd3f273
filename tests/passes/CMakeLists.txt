hilo_add_gtest(passes hilo_internal
  specialize_dimensions_test.cpp)

hilo_add_gtest(passes hilo_internal
  flatten_tuples_test.cpp
  specialize_dimensions_test.cpp
  specialize_test.cpp)

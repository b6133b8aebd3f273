hilo_add_gtest(core hilo_internal
  files_test.cpp
  tensor_test.cpp
  type_test.cpp)

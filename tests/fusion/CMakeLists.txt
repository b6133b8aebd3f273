hilo_add_gtest(fusion_pass hilo_internal pass_test.cpp traced_test.cpp)
hilo_add_pytest(fusion .)

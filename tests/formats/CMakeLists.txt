add_executable(array_tool array_tool.cpp)
target_link_libraries(array_tool PRIVATE hilo)

hilo_add_pytest(array_files test_array_files.py test_bad_array_files.py test_casts.py)

add_executable(export_tool export_tool.cpp)
target_link_libraries(export_tool PRIVATE hilo_internal)

hilo_add_pytest(jax_export test_jax_export.py)
hilo_add_gtest(damaged_export hilo_internal damaged_export_test.cpp)

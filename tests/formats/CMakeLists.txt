add_executable(array_tool array_tool.cpp)
target_link_libraries(array_tool PRIVATE hilo)

hilo_add_pytest(array_files test_array_files.py test_bad_array_files.py test_casts.py)

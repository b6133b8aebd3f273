add_executable(ir_reprint reprint.cpp)
target_link_libraries(ir_reprint PRIVATE hilo_internal)

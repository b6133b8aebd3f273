target_sources(hilo_objects PRIVATE driver.cpp ipc.cpp staging.cpp)

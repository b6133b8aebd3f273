target_sources(hilo_objects PRIVATE bundle.cpp)

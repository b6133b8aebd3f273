target_sources(hilo_objects PRIVATE
  marks.cpp)

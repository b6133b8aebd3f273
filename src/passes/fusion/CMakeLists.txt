target_sources(hilo_objects PRIVATE
  fuse.cpp)

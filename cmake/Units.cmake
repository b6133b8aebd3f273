# Most of the time that a file takes to compile or lint goes to headers that its neighbours share. So the files
# of a folder are compiled as one unit, which is several times as quick.

option(HILO_COMPILE_BY_FOLDER "Compile each folder as one unit. Off, a whole build is slower and an edit quicker" ON)

# Joins the C++ sources that the target has so far, except those with options of their own or with
# SKIP_UNITY_BUILD_INCLUSION. CMake's own unity files hold absolute paths, which no two checkouts could share
# in a cache.
function(hilo_compile_by_folder target)
  if(NOT HILO_COMPILE_BY_FOLDER)
    return()
  endif()
  get_target_property(sources ${target} SOURCES)
  set(compiled "")
  set(folders "")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    get_source_file_property(options "${source}" COMPILE_OPTIONS)
    get_source_file_property(stays_apart "${source}" SKIP_UNITY_BUILD_INCLUSION)
    if(options OR stays_apart OR NOT source MATCHES "\\.cpp$")
      list(APPEND compiled "${source}")
      continue()
    endif()
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY "${PROJECT_SOURCE_DIR}")
    cmake_path(GET source PARENT_PATH folder)
    string(REPLACE "/" "-" folder "${folder}")
    list(APPEND folders ${folder})
    list(APPEND sources_in_${folder} "${source}")
  endforeach()

  list(REMOVE_DUPLICATES folders)
  foreach(folder IN LISTS folders)
    set(unit "${sources_in_${folder}}")
    if(NOT unit MATCHES ";")
      cmake_path(ABSOLUTE_PATH unit BASE_DIRECTORY "${PROJECT_SOURCE_DIR}")
    else()
      list(TRANSFORM unit REPLACE "^.+$" "#include \"\\0\"  // NOLINT(bugprone-suspicious-include)\n")
      list(JOIN unit "" includes)
      set(unit "${CMAKE_CURRENT_BINARY_DIR}/units/${target}-${folder}.cpp")
      file(CONFIGURE OUTPUT "${unit}" CONTENT "${includes}" @ONLY)
    endif()
    list(APPEND compiled "${unit}")
  endforeach()
  set_target_properties(${target} PROPERTIES SOURCES "${compiled}")
  target_compile_options(${target} PRIVATE "-iquote${PROJECT_SOURCE_DIR}")
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU") # It takes an included source for a header.
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-Wno-subobject-linkage>)
  endif()
endfunction()

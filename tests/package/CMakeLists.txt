if(NOT HILO_SANITIZE) # A user's program would have to be built with the sanitizer too.
  hilo_add_pytest(package .)
endif()

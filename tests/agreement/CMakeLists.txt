hilo_add_pytest(agreement .)

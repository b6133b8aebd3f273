hilo_add_pytest(cli test_run.py test_bad_input.py test_commands.py test_process.py)
hilo_add_pytest(cli_exports test_exports.py)

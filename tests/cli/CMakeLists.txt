hilo_add_pytest(cli test_run.py test_bad_input.py test_commands.py test_process.py test_check.py)
hilo_add_pytest(cli_exports test_exports.py test_jax_programs.py test_kernels.py test_profile.py)
hilo_add_pytest(cli_weights test_weights.py test_large_arrays.py)
hilo_add_pytest(conformance test_conformance.py)

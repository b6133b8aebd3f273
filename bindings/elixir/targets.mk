# The Elixir packages' part of the Makefile. They share one Mix build, so that the NIF is compiled once.
.PHONY: test-elixir lint-elixir format-elixir bench-elixir

MIX_BUILD := $(abspath bindings/elixir/hilo/_build)
# $(call WITH_ELIXIR,PACKAGE) COMMAND runs in that package's folder, or says that there is no Elixir.
WITH_ELIXIR = cd bindings/elixir/$(1) && HILO_BUILD_DIR=$(abspath $(BUILD)) MIX_BUILD_ROOT=$(MIX_BUILD) \
  MIX_ENV=test ELIXIR_ERL_OPTIONS=+fnu $(abspath scripts/with-elixir.sh)
# $(call WITH_NX,WHAT) COMMAND does the same for hilo_nx if a built Nx was given, or says that WHAT did not run.
ifeq ($(HILO_PREBUILT_NX),1)
WITH_NX = $(call WITH_ELIXIR,hilo_nx)
else
WITH_NX = printf '%s\n' '' '$(BANNER)' '*** SKIPPED: $(1) of hilo_nx did NOT run.' \
  '*** Set HILO_PREBUILT_NX=1, and ERL_LIBS to a folder with Nx built; see docs/nx.md.' '$(BANNER)' '' >&2; :
BANNER := ********************************************************************************
endif

test-elixir: all
	cmake --build $(BUILD) -j $(JOBS) --target mock_plugin user_kernels
	@$(call WITH_ELIXIR,hilo) mix test --warnings-as-errors
	@$(call WITH_NX,the tests) mix test --warnings-as-errors

lint-elixir: all
	@scripts/install-packages.sh lint
	@$(call WITH_ELIXIR,hilo) sh -c 'mix lint && python3 $(abspath scripts/lint.py) $(MIX_BUILD)/test/lib/hilo/nif'
	@$(call WITH_ELIXIR,hilo_nx) mix format --check-formatted
	@$(call WITH_NX,the compiler and dialyzer checks) mix lint

format-elixir:
	@$(call WITH_ELIXIR,hilo) mix format
	@$(call WITH_ELIXIR,hilo_nx) mix format

bench-elixir: all
	@$(call WITH_ELIXIR,hilo) sh -ec 'for script in bench/*.exs; do mix run $$script; echo; done'
	@$(call WITH_NX,the benchmark) mix run bench/calls.exs

#!/usr/bin/env bash
# mpirun for the tests and benchmarks: on this machine alone, over loopback, also as root and with few cores.
# OMPI_MCA_btl=self,tcp picks TCP in place of shared memory.
set -euo pipefail

export OMPI_MCA_plm=isolated OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_btl_tcp_if_include=lo
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=${OMPI_MCA_btl:-self,vader}
export OMPI_MCA_btl_vader_single_copy_mechanism=none # Containers seldom allow the others.
export HWLOC_COMPONENTS=-gl                          # It would look for X servers.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
# Open MPI leaks, partly through frames of the C library that no suppression can name.
export ASAN_OPTIONS="${ASAN_OPTIONS:-} detect_leaks=0"
exec mpirun --oversubscribe --bind-to none "$@"

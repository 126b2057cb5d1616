#!/usr/bin/env bash
# Verilator's and slang's lint on all RTL, and the compilers' warnings on the code that drives it.
set -euo pipefail
cd "$(dirname "$0")/.."

worker=workers/fpga_runner/kembench_fpga
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

multiplier=(impls/kyber-polymul/*_pkg.sv -y impls/kyber-polymul -y impls/common/cells)
around=("-I$scratch" -y "$worker/rtl" -y tests/fpga/rtl)
board=("${around[@]}" "$worker/ulx3s/kembench_ulx3s.sv")
include=$(verilator --getenv VERILATOR_ROOT)/include
strict=(-fsyntax-only -Wall -Wextra -Werror)

choose() {
  printf '\x60define KEMBENCH_%s\n' "DESIGN $1" "BUILD 32'd1" "BIT_CYCLES 10" "BUFFER_BITS 13" \
    "RANDOM_BITS 12" "${@:2}" >"$scratch/kembench_design.svh"
}

as_multiplier=("SOCKET kembench_multiplier" HAS_BUSY "DATA_BITS 12" "BEAT_BITS 12")

# check_bench FILE DEFINE VERILATOR_ARGUMENT...
check_bench() {
  verilator --cc --Mdir "$scratch" "${@:3}"
  g++ -std=c++17 "${strict[@]}" "-D$2" -isystem "$scratch" -isystem "$include" \
    -isystem "$include/vltstd" "$1"
}

# lint ARGUMENT...: slang reads the RTL as synthesis does, and keeps closer to the standard.
lint() {
  verilator --lint-only -Wall --top-module kembench_ulx3s "$@" "${board[@]}"
  python scripts/slang.py --top kembench_ulx3s -DSYNTHESIS -Werror "$@" "${board[@]}"
}

for butterflies in 2 4 8 16; do
  choose "kyber_polymul #(.Butterflies($butterflies))" "${as_multiplier[@]}"
  lint "${multiplier[@]}"
done

# lint_kem DESIGN MACRO VERILATOR_ARGUMENT...
lint_kem() {
  choose "$1" "SOCKET $1" "$2" "${streams[@]}"
  lint "${@:3}"
}

streams=("DATA_BITS 64" "BEAT_BITS 72" HAS_KEEP)
core=(impls/common/rtl/kem_pkg.sv -Iimpls/common/rtl -y impls/common/rtl -y impls/common/cells)
for k in 2 3 4; do
  lint_kem "ml_kem #(.K($k))" "ACTIVITIES 5" "${core[@]}" impls/kyber-polymul/polymul_pkg.sv \
    -y impls/kyber-polymul -y impls/ml-kem/rtl
done
for is_cntr in 0 1; do
  lint_kem "ctru #(.IsCntr($is_cntr))" "ACTIVITIES 5" "${core[@]}" impls/ctru/rtl/ctru_pkg.sv \
    -y impls/ctru/rtl
done
streams=("DATA_BITS 8" "BEAT_BITS 8")
lint_kem adapter HAS_BUSY -y impls/adapter/kem

choose toy_core "${as_multiplier[@]}"
host=(-Wall "${around[@]}" "$worker/rtl/kembench_host.sv")
check_bench "$worker/simulator.cpp" VM_TRACE=0 "${host[@]}"
check_bench "$worker/simulator.cpp" VM_TRACE=1 --trace "${host[@]}"
check_bench tests/fpga/uart_bench.cpp VM_TRACE=0 -Wall "${board[@]}"
check_bench tests/fpga/reducer_bench.cpp VM_TRACE=0 --top-module k2red "${multiplier[@]}" \
  impls/kyber-polymul/k2red.sv
check_bench tests/fpga/ctru_bench.cpp VM_TRACE=0 --top-module ctru_parts "${core[@]}" \
  -y impls/ctru/rtl tests/fpga/rtl/ctru_parts.sv
check_bench tests/fpga/kem_bench.cpp VM_TRACE=1 --trace --prefix Vcore --top-module ctru \
  "${core[@]}" impls/ctru/rtl/ctru_pkg.sv -y impls/ctru/rtl impls/ctru/rtl/ctru.sv
gcc "${strict[@]}" -DMLKEM_K=3 -Iimpls/ml-kem -Iimpls/common "$worker/offload.c"

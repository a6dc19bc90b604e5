#!/usr/bin/env bash
# Rebuilds an installed trainer's shim against this host's own PyTorch (or LIBTORCH), then checks
# training on CUDA against training on the CPU. It needs g++, but no Go and no network.
# 'make build' puts it in lib/eshop/shim, with gotch's C++ sources beside it.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
cache=${ESHOP_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/eshop}
mkdir -p "$cache"
torch=$("$here/find-libtorch.sh" "$cache")
[[ -e $torch/lib/libtorch_cuda.so ]] || { echo "$torch has no CUDA; install a PyTorch that has, or set LIBTORCH" >&2; exit 1; }
echo "building gotch's shim against $torch" >&2
"$here/build-shim.sh" "$torch" "$here/libtch" "$here/../libgotchshim.so"
exec "$here/../../../bin/eshop-train" --check-cuda

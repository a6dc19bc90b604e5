#!/usr/bin/env bash
# Runs a command in an environment where Go's 'libtorch' build tag compiles, links and runs.
# It first gets libtorch and builds the shim, whose path the command sees in ESHOP_SHIM.
# usage: with-libtorch.sh COMMAND...
set -euo pipefail

here=$(dirname "$(realpath "$0")")
cache=${ESHOP_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/eshop}
compiler=${CXX:-g++}
command -v "${compiler%% *}" >/dev/null || { echo "the trainer needs a C++ compiler; $compiler is not installed" >&2; exit 1; }
mkdir -p "$cache"
cache=$(realpath "$cache")

exec 9>"$cache/lock"
flock 9

torch=$("$here/find-libtorch.sh" "$cache")
go -C "$here" mod download github.com/sugarme/gotch
libtch=$(go -C "$here" list -m -f '{{.Dir}}' github.com/sugarme/gotch)/libtch

key=$({ echo "$torch"; cat "$torch/lib/libc10.so" "$libtch/torch_api.cpp" "$here"/{compat.h,build-shim.sh,cxx.sh}; } | sha256sum | cut -c1-12)
shim=$cache/shim-$key
if [[ ! -f $shim/libgotchshim.so ]]; then
  echo "building gotch's shim against $torch (about a minute, once)" >&2
  mkdir -p "$shim/stubs"
  # gotch hard-codes these in its link flags. Empty archives satisfy them; the shim links the real ones.
  for name in cuda cudart cublas cudnn caffe2_nvrtc nvrtc-builtins nvrtc nvToolsExt c10_cuda torch_cuda torch c10 torch_cpu; do
    printf '!<arch>\n' >"$shim/stubs/lib$name.a"
  done
  # Go's build cache is keyed on the compiler's path; a copy here lets every checkout share it.
  cp "$here/cxx.sh" "$shim/cxx"
  "$here/build-shim.sh" "$torch" "$libtch" "$shim/libgotchshim.so" "\$ORIGIN/libtorch" # see bundle.sh
fi
exec 9>&-

export CGO_ENABLED=1 ESHOP_REAL_CXX=$compiler CXX="'$shim/cxx'" ESHOP_SHIM=$shim/libgotchshim.so
export CGO_CFLAGS=-O1 CGO_LDFLAGS="'-L$shim/stubs' '-L$shim' -lgotchshim -Wl,--allow-shlib-undefined"
export LD_LIBRARY_PATH=$shim${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
exec "$@"

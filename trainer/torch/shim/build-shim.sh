#!/usr/bin/env bash
# Compiles gotch's C++ layer against one libtorch. The Go binary links only this library, so the
# same binary runs on any libtorch, CPU or CUDA, once this is rebuilt.
# usage: build-shim.sh LIBTORCH GOTCH_LIBTCH_FOLDER OUT.so [FOLDER TO LOOK IN FIRST]
set -euo pipefail

torch=$1 libtch=$2 out=$3
here=$(dirname "$(realpath "$0")")

read -ra compiler <<<"${CXX:-g++}"
libraries=(-ltorch -ltorch_cpu -lc10)
[[ -e $torch/lib/libtorch_cuda.so ]] && libraries+=(-ltorch_cuda)

# Older pip wheels use the std::string of before C++11.
abi=0
grep -q __cxx11 "$torch/lib/libc10.so" && abi=1

mkdir -p "$(dirname "$out")"
trap 'rm -f "$out.$$"' EXIT
# -O0: the layer only forwards calls, and optimising it takes minutes.
"${compiler[@]}" -std=c++20 -O0 -w -fPIC -shared -s -D_GLIBCXX_USE_CXX11_ABI=$abi \
  -include "$here/compat.h" -I"$torch/include" -I"$torch/include/torch/csrc/api/include" \
  "$libtch/torch_api.cpp" -o "$out.$$" -Wl,-soname,libgotchshim.so \
  -L"$torch/lib" -Wl,-rpath,"${4:+$4:}$torch/lib" -Wl,--no-as-needed "${libraries[@]}"
mv "$out.$$" "$out"

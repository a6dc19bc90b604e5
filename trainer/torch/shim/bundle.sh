#!/usr/bin/env bash
# Copies the libraries that the shim needs into FOLDER/libtorch, where it looks first. An installed
# trainer then depends on no cache, and can be moved.
# usage: with-libtorch.sh bundle.sh FOLDER
set -euo pipefail

bundle=$1/libtorch
rm -rf "$bundle"
mkdir -p "$bundle"
ldd "$ESHOP_SHIM" | sed -n 's/^.* => \(\/.*\) (0x[0-9a-f]*)$/\1/p' | while read -r library; do
  [[ $(dirname "$library") =~ ^(/usr)?/lib(64|/[a-z0-9_]+-linux-gnu)?$ ]] && continue # the system's own
  cp -L "$library" "$bundle"
  # These load more of their own kind at run time, to suit the CPU or the GPU.
  case ${library##*/} in
  libmkl_core.*) more='libmkl_(vml_.*|def|mc3|avx[0-9]*)' ;;
  libcudnn.*) more='libcudnn_.*' ;;
  libtorch_cuda.*) more='lib(torch_cuda_linalg|caffe2_nvrtc)' ;;
  libnvrtc.*) more='libnvrtc-builtins' ;;
  *) continue ;;
  esac
  find "$(dirname "$library")" -maxdepth 1 -regextype posix-extended -regex ".*/$more\.so(\.[0-9]+)*" -exec cp -L -t "$bundle" {} +
done

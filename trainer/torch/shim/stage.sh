#!/usr/bin/env bash
# Fills a lib/eshop folder with the shim, and with what check-gpu.sh needs to rebuild it on another host.
# usage: with-libtorch.sh stage.sh FOLDER
set -euo pipefail

here=$(dirname "$(realpath "$0")")
gotch=$(go -C "$here" list -m -f '{{.Dir}}' github.com/sugarme/gotch)
install -D -t "$1" "$ESHOP_SHIM"
install -D -t "$1/shim" "$here"/{check-gpu.sh,find-libtorch.sh,build-shim.sh,compat.h}
install -D -m 644 -t "$1/shim/libtch" "$gotch"/libtch/*.{h,cpp} "$gotch/LICENSE"

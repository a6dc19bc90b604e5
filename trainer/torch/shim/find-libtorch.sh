#!/usr/bin/env bash
# Prints a folder that holds libtorch's include/ and lib/, installing one under CACHE if need be.
# usage: find-libtorch.sh CACHE
set -euo pipefail

cache=$1
version=2.10.0

die() { echo "libtorch: $*" >&2; exit 1; }
usable() { [[ -f $1/include/torch/csrc/api/include/torch/torch.h && -e $1/lib/libtorch_cpu.so ]]; }
found() { realpath "$1"; exit; }

[[ $(uname -s) == Linux ]] || die "the trainer builds on Linux only; 'make bin/eshop' builds everything else"

if [[ -n ${LIBTORCH:-} ]]; then
  usable "$LIBTORCH" || die "LIBTORCH=$LIBTORCH lacks libtorch's include/ or lib/libtorch_cpu.so"
  found "$LIBTORCH"
fi

# find_spec locates the package without the seconds that importing it takes.
for python in python3 python; do
  pip_torch=$("$python" -c 'import importlib.util as u; print(u.find_spec("torch").submodule_search_locations[0])' 2>/dev/null) || continue
  usable "$pip_torch" && found "$pip_torch"
done

if [[ ${LIBTORCH_DEVICE:-} == cuda ]] || { [[ -z ${LIBTORCH_DEVICE:-} ]] && nvidia-smi -L >/dev/null 2>&1; }; then
  flavour=cu128 conda_build='cuda*'
elif [[ $(uname -m) == x86_64 ]]; then
  flavour=cpu conda_build='cpu_mkl*'
else
  flavour=cpu conda_build='cpu*'
fi

# The marker is written last, so an interrupted install is started afresh.
home=$cache/libtorch-$version-$flavour
[[ -f $home/.complete ]] && usable "$home" && found "$home"
installed() { usable "$home" && touch "$home/.complete" && found "$home"; }

for conda in micromamba mamba conda; do
  command -v "$conda" >/dev/null || continue
  echo "libtorch: installing $version from conda-forge into $home" >&2
  rm -rf "$home"
  "$conda" create -y -q -p "$home" --override-channels -c conda-forge "libtorch=$version=$conda_build" >&2 && installed
done

[[ $(uname -m) == x86_64 ]] || die "PyTorch has no download for $(uname -m); run 'pip install torch' or set LIBTORCH"
for tool in curl unzip; do
  command -v $tool >/dev/null || die "downloading it needs $tool; or run 'pip install torch', install micromamba, or set LIBTORCH"
done
url=https://download.pytorch.org/libtorch/$flavour/libtorch-shared-with-deps-$version%2B$flavour.zip
echo "libtorch: downloading $url" >&2
download=$(mktemp -d "$cache/download.XXXXXX")
trap 'rm -rf "$download"' EXIT
rm -rf "$home"
curl -fL --retry 2 -o "$download/libtorch.zip" "$url" >&2 &&
  unzip -q "$download/libtorch.zip" -d "$download" >&2 &&
  mv "$download/libtorch" "$home" && installed
die "could not be installed; run 'pip install torch', install micromamba, or set LIBTORCH to an unpacked copy"

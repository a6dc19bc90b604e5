#!/usr/bin/env bash
# The C++ compiler that cgo sees. gotch's C++ layer is already in libgotchshim.so, so this
# compiles an empty file in its place; the module cache is never edited.
args=()
for arg; do
  case $arg in
    *torch_api.cpp) args+=(-x c++ /dev/null) ;;
    *) args+=("$arg") ;;
  esac
done
read -ra compiler <<<"${ESHOP_REAL_CXX:-g++}"
exec "${compiler[@]}" "${args[@]}"

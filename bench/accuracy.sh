#!/usr/bin/env bash
# Prints the tables of docs/results.md. It needs 'make build', ESHOP_TEST_DATA, and about 18 minutes on two cores.
# usage: accuracy.sh [TRAINING FLAGS...]
set -euo pipefail

eshop=$(dirname "$(realpath "$0")")/../bin/eshop
data=${ESHOP_TEST_DATA:?must name the folder with reference/ and feeds/}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for feed in los nlos city; do
  ready=0.99
  [[ $feed == city ]] && ready=0.92
  "$eshop" process --in "$data/reference/$feed-train.parquet" --out "$work/$feed"
  for preparation in 35ms 87ms; do
    echo "== $feed, $preparation"
    "$eshop" train --data "$work/$feed" --out "$work/model" --ready $ready --preparation $preparation "$@" >/dev/null
    "$eshop" evaluate --model "$work/model" --in "$data/reference/$feed-test.parquet"
  done
done

echo "== metro"
settings=(--settings "$data/reference/metro-cells.csv")
"$eshop" run --in "$data/reference/metro-train.parquet" "${settings[@]}" --preparation 87ms --ready 0.95 --out "$work/metro" "$@" >/dev/null
"$eshop" evaluate --model "$work/metro/model.safetensors" --in "$data/reference/metro-test.parquet" "${settings[@]}"

echo "== rail-nr"
"$eshop" run --in "$data/feeds/rail-nr/rides.parquet" --settings "$data/feeds/rail-nr/settings.csv" --out "$work/rail" "$@"
echo "== kit-vienna"
"$eshop" run --in "$data/feeds/kit-vienna/drives.parquet" --out "$work/kit" "$@"
echo "== uav-lte"
"$eshop" run --in "$data"/feeds/uav-lte/*.csv --mapping nemo --out "$work/uav" "$@"

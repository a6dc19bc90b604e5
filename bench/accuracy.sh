#!/usr/bin/env bash
# Prints the tables of docs/results.md for outside feeds. It needs 'make build', ESHOP_TEST_DATA, and about 12 minutes on two cores.
# usage: accuracy.sh [TRAINING FLAGS...]
set -euo pipefail

eshop=$(dirname "$(realpath "$0")")/../bin/eshop
data=${ESHOP_TEST_DATA:?must name the folder with reference/ and feeds/}
flags=("$@")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# usage: score FEED READY PREPARATION [FEED FLAGS...]
score() {
  local feed=$data/reference/$1 goal=(--ready "$2" --preparation "$3")
  echo "== $*"
  shift 3
  rm -rf "$work/rows"
  "$eshop" process --in "$feed-train.parquet" "$@" --out "$work/rows"
  "$eshop" train --data "$work/rows" --out "$work/model" "${goal[@]}" "${flags[@]}" >/dev/null
  "$eshop" evaluate --model "$work/model" --in "$feed-test.parquet" "$@"
  "$eshop" evaluate --model general "${goal[@]}" --in "$feed-test.parquet" "$@"
}

score los 0.99 35ms
score nlos 0.99 35ms
score city 0.92 35ms
score metro 0.95 87ms --settings "$data/reference/metro-cells.csv"
score metro 0.95 87ms

echo "== rail-nr"
"$eshop" run --in "$data/feeds/rail-nr/rides.parquet" --settings "$data/feeds/rail-nr/settings.csv" --ready 0.85 --preparation 50ms --out "$work/rail" "$@"
echo "== kit-vienna"
"$eshop" run --in "$data/feeds/kit-vienna/drives.parquet" --out "$work/kit" "$@"
echo "== uav-lte"
"$eshop" run --in "$data"/feeds/uav-lte/*.csv --mapping nemo --out "$work/uav" "$@"

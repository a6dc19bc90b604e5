"""The peers' side of `go run ./bench/peers`. Each script takes a job's file and prints a result, both JSON."""

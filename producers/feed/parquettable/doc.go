// Package parquettable reads a Parquet file as a table.Table.
package parquettable

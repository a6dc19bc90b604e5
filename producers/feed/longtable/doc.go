// Package longtable writes records as the long table, in Parquet, CSV or JSON Lines, so that they read back the same.
package longtable

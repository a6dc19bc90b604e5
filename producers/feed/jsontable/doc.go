// Package jsontable lays nested JSON documents out as a table.Table, with a row for each report, cell and beam.
package jsontable

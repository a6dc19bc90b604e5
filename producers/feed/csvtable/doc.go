// Package csvtable reads delimited text as a table.Table, in the forms in which people save it.
package csvtable

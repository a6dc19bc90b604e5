// Package mapping describes which of a feed's columns or fields hold what, and in which unit.
package mapping

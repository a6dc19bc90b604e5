// Package input finds a feed's files, and reads their bytes: whole, compressed, or as they grow.
package input

// Package timestamp reads the times of one feed, in the spellings that tools and spreadsheets write.
package timestamp

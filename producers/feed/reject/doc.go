// Package reject names why a row is set aside, counts what became of a feed's rows, and keeps subscriber ids out of both.
package reject

// Package torch fits a model with gotch on libtorch. It is the only package that needs cgo, and
// builds only with the libtorch tag; shim/with-libtorch.sh sets that up. Of eshop it imports tcn and trainer.
//
// It calls gotch's libtch layer directly. The ts and nn layers above it exit the process on errors,
// leak in in-place operations, deadlock in gradient clipping and tie 100 KB of Go memory to each tensor.
package torch

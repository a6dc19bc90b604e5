// Force-included before gotch's C++ layer. gotch v0.9.1 wraps three private operators whose
// signatures libtorch has since changed. eshop calls none of them, so these catch-all overloads
// let the wrappers compile.
#pragma once

#include <stdexcept>
#include <tuple>

#include <torch/torch.h>

namespace torch {

#define ESHOP_RETIRED(Result, name)                                       \
  template <typename... Args> Result name(Args &&...) {                   \
    throw std::runtime_error(#name " is not available in this libtorch"); \
  }

using EshopTensorPair = std::tuple<at::Tensor, at::Tensor>;

ESHOP_RETIRED(at::Tensor, _cslt_sparse_mm)
ESHOP_RETIRED(EshopTensorPair, _scaled_mm)
ESHOP_RETIRED(EshopTensorPair, _scaled_mm_out)

} // namespace torch

// Force-included before gotch's C++ layer. gotch v0.9.1 wraps three private operators whose
// signatures libtorch has since changed. eshop calls none of them, so these catch-all overloads
// let the wrappers compile.
#pragma once

#include <stdexcept>
#include <tuple>

#include <dlfcn.h>

#include <torch/torch.h>
#include <torch/version.h>

// For 'eshop doctor'.
extern "C" const char *eshop_torch_version() { return TORCH_VERSION; }
extern "C" const char *eshop_torch_path() {
  Dl_info library;
  return dladdr(reinterpret_cast<void *>(&at::get_num_threads), &library) ? library.dli_fname : "";
}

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

#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include "base/tensor.h"

namespace tapetum::python {

namespace nb = nanobind;

/// What an argument must be for the engine to read it in place.
template <class T, size_t kRank>
using DenseArray = nb::ndarray<const T, nb::ndim<kRank>, nb::c_contig, nb::device::cpu>;
using AnyArray = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

/// A NumPy array over `data`, which `owner` keeps alive.
nb::object to_array(DType dtype, const Shape& shape, const void* data,
                    std::shared_ptr<const void> owner);
/// Takes over the tensor's memory. NumPy has no bfloat16, so that becomes float32.
nb::object to_array(const Tensor& tensor);

/// Borrows the array's memory. Throws InputError for a type that the engine lacks.
Tensor to_tensor(const AnyArray& array);

}  // namespace tapetum::python

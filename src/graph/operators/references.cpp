#include "graph/operators/references.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <numeric>

#include "graph/operators/strides.h"

namespace tapetum::operators {

void store(const Tensor& source, Tensor& output) {
  const Tensor converted = source.cast(output.dtype());
  std::copy_n(converted.bytes(), output.byte_size(), output.mutable_bytes());
}

std::vector<TensorInfo> infos_of(std::span<const Tensor> tensors) {
  std::vector<TensorInfo> infos;
  for (const Tensor& tensor : tensors) infos.push_back(TensorInfo::of_constant(tensor));
  return infos;
}

Tensor compute(std::string_view op, const std::vector<Tensor>& inputs, Attributes attributes) {
  return Operation{find_operator(op), std::move(attributes)}.evaluate(inputs)[0];
}

Tensor to_channels_first(const Tensor& image) { return transposed(image, {0, 3, 1, 2}); }

void run_channels_last(std::string_view op, std::vector<Tensor> inputs,
                       const Attributes& attributes, Tensor& output) {
  inputs[0] = to_channels_first(inputs[0]);
  const Tensor result = compute(op, inputs, attributes);
  store(transposed(result, {0, 2, 3, 1}), output);
}

void run_widened(Reference reference, DType wide, const DataArguments& in, Outputs out) {
  const auto is_narrow = [&](const Tensor& tensor) {
    return tensor && is_floating(tensor.dtype()) && size_of(tensor.dtype()) < size_of(wide);
  };
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  for (const Tensor& input : in.inputs) {
    inputs.push_back(is_narrow(input) ? input.cast(wide) : input);
  }
  for (const Tensor& output : out) {
    outputs.push_back(is_narrow(output) ? Tensor(wide, output.shape()) : output);
  }
  reference({inputs, in.attributes, in.output_count}, outputs);
  for (size_t i = 0; i < out.size(); ++i) {
    if (is_narrow(out[i])) store(outputs[i], out[i]);
  }
}

double dot(const float* left, const float* right, int64_t count) {
  // Unlike inner_product, this may keep several sums going at once.
  return std::transform_reduce(left, left + count, right, 0.0, std::plus<>(),
                               [](double a, double b) { return a * b; });
}

double exponentiate(double* scores, int64_t count, int64_t step) {
  // Starting from a finite number makes scores that are all -inf sum to 0, not NaN.
  double largest = std::numeric_limits<double>::lowest();
  for (int64_t i = 0; i < count; ++i) largest = std::max(largest, scores[i * step]);
  double sum = 0;
  for (int64_t i = 0; i < count; ++i) {
    scores[i * step] = std::exp(scores[i * step] - largest);
    sum += scores[i * step];
  }
  return sum;
}

AroundAxis::AroundAxis(std::span<const int64_t> shape, int64_t axis) {
  axis = normalise_axis(axis, static_cast<int>(shape.size()));
  outer = element_count(shape.first(axis));
  length = shape[axis];
  inner = element_count(shape.subspan(axis + 1));
}

int64_t resolve_index(int64_t index, int64_t size) {
  if (index < -size || index >= size) {
    fail<ModelError>("the index {} is out of range for a size of {}", index, size);
  }
  return index < 0 ? index + size : index;
}

Ints resolve_indices(const Tensor& indices, int64_t size) {
  Ints resolved = indices.to_vector<int64_t>();
  for (int64_t& index : resolved) index = resolve_index(index, size);
  return resolved;
}

void fill(const Tensor& value, Tensor& output) {
  copy_strided(value.cast(output.dtype()), output.shape(), Ints(output.rank(), 0), 0, output);
}

Tensor transposed(const Tensor& tensor, const Ints& order) {
  if (std::is_sorted(order.begin(), order.end())) return tensor;
  return compute("Transpose", {tensor}, {{"perm", order}});
}

void take(const Tensor& source, int64_t axis, const Ints& indices, Tensor& output) {
  if (output.count() == 0) return;
  const AroundAxis sizes(source.shape(), axis);
  const auto copy_slices = [&](auto slice_bytes) {
    std::byte* to = output.mutable_bytes();
    for (int64_t block = 0; block < sizes.outer; ++block) {
      const std::byte* from = source.bytes() + block * sizes.length * slice_bytes;
      for (const int64_t index : indices) {
        std::memcpy(to, from + index * slice_bytes, slice_bytes);
        to += slice_bytes;
      }
    }
  };
  if (sizes.inner == 1) {
    visit_element_size(source.dtype(), copy_slices);
  } else {
    copy_slices(sizes.inner * size_of(source.dtype()));
  }
}

}  // namespace tapetum::operators

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "graph/operators/elementwise.h"
#include "graph/operators/families.h"

namespace tapetum::operators {
namespace {
namespace scattering_ops {

enum Input { kData, kIndices, kUpdates };

/// Runs of the data that the indices name, in the order that they name them.
struct Places {
  Ints offsets;
  int64_t length = 1;
};

void check_element_indices(const ShapeArguments& in) {
  expect_indices(in[kIndices], "the indices");
  expect_rank(in[kIndices], in[kData].rank(), "the indices, like the data,");
  const int axis = axis_attribute(in.attributes, in[kData].rank(), 0);
  for (int i = 0; i < in[kData].rank(); ++i) {
    if (i == axis || !(in[kIndices].dim(i) - in[kData].dim(i) - 1).is_nonnegative()) continue;
    fail<ModelError>("the indices are longer than the data along the axis {}", i);
  }
}

Places element_places(const DataArguments& in) {
  const int axis = axis_attribute(in.attributes, in[kData].rank(), 0);
  Ints offsets = resolve_indices(in[kIndices], in[kData].dim(axis));
  Ints strides = strides_of(in[kData].shape());
  const int64_t stride = std::exchange(strides[axis], 0);
  for (RowWalk row(in[kIndices].shape(), {strides}); row; row.next()) {
    for (int64_t i = 0; i < row.length(); ++i) {
      int64_t& offset = offsets[row.position() + i];
      offset = offset * stride + row.offset(0) + i * row.step(0);
    }
  }
  return {offsets};
}

/// The shape of what index tuples pick, when data and indices share their first `batch` axes.
Dims picked_shape(const ShapeArguments& in, int64_t batch) {
  expect_indices(in[kIndices], "the indices");
  expect_at_least(batch, 0, "batch_dims");
  expect_at_least(in[kIndices].rank() - batch, 1, "the rank of the indices less batch_dims");
  const int64_t depth = in[kIndices].dim(-1).number();
  if (depth < 1 || depth > in[kData].rank() - batch) {
    fail<ModelError>("each index must have from 1 to {} parts, not {}", in[kData].rank() - batch,
                     depth);
  }
  Dims shape(in[kIndices].shape.begin(), in[kIndices].shape.end() - 1);
  for (int64_t axis = 0; axis < batch; ++axis) {
    shape[axis] = unify(shape[axis], in[kData].dim(axis), "the batch sizes");
  }
  shape.insert(shape.end(), in[kData].shape.begin() + batch + depth, in[kData].shape.end());
  return shape;
}

Places tuple_places(const DataArguments& in, int64_t batch) {
  const std::span<const int64_t> shape = in[kData].shape();
  const Ints indices = in[kIndices].to_vector<int64_t>();
  const int64_t depth = in[kIndices].dim(-1);
  Places places{Ints(indices.size() / depth), element_count(shape.subspan(batch + depth))};
  const int64_t count = std::ssize(places.offsets);
  const int64_t batches = element_count(shape.first(batch));
  for (int64_t i = 0; i < count; ++i) {
    int64_t run = i / (count / batches);
    for (int64_t part = 0; part < depth; ++part) {
      const int64_t size = shape[batch + part];
      run = run * size + resolve_index(indices[i * depth + part], size);
    }
    places.offsets[i] = run * places.length;
  }
  return places;
}

void gather_from(const Tensor& data, const Places& places, Tensor& output) {
  const size_t size = size_of(data.dtype());
  std::byte* to = output.mutable_bytes();
  for (const int64_t offset : places.offsets) {
    to = std::copy_n(data.bytes() + offset * size, places.length * size, to);
  }
}

Infos gather_elements_rule(const ShapeArguments& in) {
  check_element_indices(in);
  return {{in[kData].dtype, in[kIndices].shape}};
}

void gather_elements(const DataArguments& in, Outputs out) {
  gather_from(in[kData], element_places(in), out[0]);
}

Infos gather_nd_rule(const ShapeArguments& in) {
  return {{in[kData].dtype, picked_shape(in, in.attributes.get<int64_t>("batch_dims", 0))}};
}

void gather_nd(const DataArguments& in, Outputs out) {
  gather_from(in[kData], tuple_places(in, in.attributes.get<int64_t>("batch_dims", 0)), out[0]);
}

enum class Reduction { kNone, kAdd, kMul, kMax, kMin, kMean };

Reduction reduction_of(const Attributes& attributes) {
  return static_cast<Reduction>(
      choice_attribute(attributes, "reduction", {"none", "add", "mul", "max", "min", "mean"}));
}

template <class T>
T merge(Reduction reduction, T old, T update) {
  // clang-format off
  switch (reduction) {
    case Reduction::kAdd: return Plus()(old, update);
    case Reduction::kMul: return Times()(old, update);
    case Reduction::kMax: return Larger()(old, update);
    case Reduction::kMin: return Smaller()(old, update);
    case Reduction::kMean: case Reduction::kNone: break;
  }
  // clang-format on
  return update;
}

/// Averages each element with its updates. Integers round down.
template <class T>
void average_in(const Places& places, const T* updates, T* data) {
  std::map<int64_t, std::vector<const T*>> arrivals;
  for (const int64_t offset : places.offsets) {
    arrivals[offset].push_back(std::exchange(updates, updates + places.length));
  }
  for (const auto& [offset, runs] : arrivals) {
    for (int64_t i = 0; i < places.length; ++i) {
      auto sum = static_cast<long double>(data[offset + i]);
      for (const T* run : runs) sum += run[i];
      const long double mean = sum / (runs.size() + 1);
      data[offset + i] = static_cast<T>(std::is_integral_v<T> ? std::floor(mean) : mean);
    }
  }
}

void scatter_to(const Places& places, const DataArguments& in, Tensor& output) {
  const Reduction reduction = reduction_of(in.attributes);
  const auto scatter_as = [&]<class T>(T) {
    const T* update = in[kUpdates].data<T>();
    if (reduction == Reduction::kMean) return average_in(places, update, output.mutable_data<T>());
    for (const int64_t offset : places.offsets) {
      T* run = output.mutable_data<T>() + offset;
      for (int64_t i = 0; i < places.length; ++i) run[i] = merge(reduction, run[i], *update++);
    }
  };
  store(in[kData], output);
  output.dtype() == DType::kBool ? scatter_as(false) : visit_number(output.dtype(), scatter_as);
}

template <Places (*kFind)(const DataArguments&)>
void scatter(const DataArguments& in, Outputs out) {
  scatter_to(kFind(in), in, out[0]);
}

Infos scattered(const ShapeArguments& in, const Dims& updates, Reference reference) {
  expect_dtype(in[kUpdates], in[kData].dtype, "the updates, like the data,");
  expect_shape(in[kUpdates], updates, "the updates");
  Infos outputs{{in[kData].dtype, in[kData].shape}};
  if (reduction_of(in.attributes) != Reduction::kNone) return outputs;
  return move_elements(in, outputs, reference, {kData, kUpdates});
}

Infos scatter_elements_rule(const ShapeArguments& in) {
  check_element_indices(in);
  return scattered(in, in[kIndices].shape, scatter<element_places>);
}

Places unbatched_places(const DataArguments& in) { return tuple_places(in, 0); }

Infos scatter_nd_rule(const ShapeArguments& in) {
  return scattered(in, picked_shape(in, 0), scatter<unbatched_places>);
}

}  // namespace scattering_ops
}  // namespace

Family scattering_family() {
  using namespace scattering_ops;
  return {
      moving<gather_elements_rule, gather_elements, kData>("GatherElements", 2),
      moving<gather_nd_rule, gather_nd, kData>("GatherND", 2),
      {"ScatterElements", 3, scatter_elements_rule, without_halves<scatter<element_places>>},
      {"ScatterND", 3, scatter_nd_rule, without_halves<scatter<unbatched_places>>},
  };
}

}  // namespace tapetum::operators

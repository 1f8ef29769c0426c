#include <algorithm>
#include <cmath>

#include "graph/operators/families.h"
#include "graph/operators/references.h"
#include "graph/operators/rules.h"

namespace tapetum::operators {
namespace {
namespace suppression_ops {

enum Input { kBoxes, kScores, kMostPerClass, kIouThreshold, kScoreThreshold };

struct Extent {
  float low;
  float high;

  float length() const { return high - low; }
  float shared_with(const Extent& other) const {
    return std::max(std::min(high, other.high) - std::max(low, other.low), 0.0F);
  }
};

struct Box {
  Extent across;
  Extent down;

  float area() const { return across.length() * down.length(); }
  float iou(const Box& other) const {
    const float shared = across.shared_with(other.across) * down.shared_with(other.down);
    return shared > 0 ? shared / (area() + other.area() - shared) : 0;
  }
};

/// From two opposite corners, or from a centre and a size.
Box read_box(const float* numbers, bool is_centred) {
  const auto extent = [&](float a, float b) {
    return is_centred ? Extent{a - b / 2, a + b / 2} : Extent{std::min(a, b), std::max(a, b)};
  };
  return {extent(numbers[0], numbers[2]), extent(numbers[1], numbers[3])};
}

/// The boxes that score above the threshold, best first.
Ints candidates(std::span<const float> scores, const Tensor& threshold) {
  const float lowest = threshold ? single<float>(threshold) : 0;
  Ints order = every_axis(scores.size());
  std::erase_if(order, [&](int64_t box) {
    return std::isnan(scores[box]) || (threshold && scores[box] <= lowest);
  });
  std::stable_sort(order.begin(), order.end(),
                   [&](int64_t a, int64_t b) { return scores[a] > scores[b]; });
  return order;
}

/// The image, class and box of each survivor, one after another.
Ints survivors(const DataArguments& in) {
  const int64_t most = in[kMostPerClass] ? single<int64_t>(in[kMostPerClass]) : 0;
  const float overlap = in[kIouThreshold] ? single<float>(in[kIouThreshold]) : 0;
  const bool is_centred = flag_attribute(in.attributes, "center_point_box");
  const AroundAxis sizes(in[kScores].shape(), 1);
  Ints chosen;
  for (int64_t list = 0; list < sizes.outer * sizes.length; ++list) {
    const int64_t image = list / sizes.length;
    const auto scores = in[kScores].values<float>().subspan(list * sizes.inner, sizes.inner);
    std::vector<Box> kept;
    for (const int64_t index : candidates(scores, in[kScoreThreshold])) {
      if (std::ssize(kept) >= most) break;
      const Box box =
          read_box(in[kBoxes].data<float>() + 4 * (image * sizes.inner + index), is_centred);
      const auto suppresses = [&](const Box& better) { return better.iou(box) > overlap; };
      if (std::any_of(kept.begin(), kept.end(), suppresses)) continue;
      kept.push_back(box);
      chosen.insert(chosen.end(), {image, list % sizes.length, index});
    }
  }
  return chosen;
}

Infos suppression_rule(const ShapeArguments& in) {
  for (const int i : {kBoxes, kScores}) expect_dtype(in[i], DType::kFloat32, "boxes and scores");
  expect_rank(in[kScores], 3, "the scores");
  expect_shape(in[kBoxes], {in[kScores].dim(0), in[kScores].dim(2), 4}, "the boxes");
  for (const int i : {kMostPerClass, kIouThreshold, kScoreThreshold}) {
    expect_single(in[i], "each limit");
  }
  std::vector<Tensor> contents;
  for (const TensorInfo& input : in.inputs) {
    if (input && !input.constant) return {{DType::kInt64, {Dim::unknown(), 3}}};
    contents.push_back(input.constant);
  }
  return {{DType::kInt64, {std::ssize(survivors({contents, in.attributes, 1})) / 3, 3}}};
}

void suppress(const DataArguments& in, Outputs out) {
  store(Tensor::vector(survivors(in)), out[0]);
}

}  // namespace suppression_ops
}  // namespace

Family suppression_family() {
  using namespace suppression_ops;
  return {{"NonMaxSuppression", 2, suppression_rule, suppress}};
}

}  // namespace tapetum::operators

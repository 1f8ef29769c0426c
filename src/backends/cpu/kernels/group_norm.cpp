#include <algorithm>
#include <cmath>

#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/simd/vectors.h"
#include "base/arithmetic.h"
#include "compiler/patterns.h"
#include "graph/operators/fused.h"

namespace tapetum::cpu {
namespace {

/// Few enough to stay in cache between the two passes that find their variance.
constexpr int64_t kNormBlockPixels = 128;

/// One image's norm. Each block of pixels finds its own moments, which are then joined in order.
struct GroupNormPlan {
  const VectorRoutines& routines;
  int64_t pixels;
  int64_t channels;
  int64_t groups;
  float epsilon;

  int64_t blocks() const { return ceil_div(pixels, kNormBlockPixels); }
  int64_t pixels_in(int64_t block) const {
    return std::min(kNormBlockPixels, pixels - block * kNormBlockPixels);
  }

  /// A block has three rows: means, summed squared deviations, and one to work in. Last come the
  /// image's means and factors.
  size_t workspace_bytes() const { return (3 * blocks() + 2) * channels * sizeof(float); }

  void measure(const float* in, int64_t block, float* means) const {
    float* const squares = means + channels;
    float* const deviations = squares + channels;
    const int64_t count = pixels_in(block);
    for (int64_t i = 0; i < count; ++i) {
      routines.weigh(in + i * channels, 1.0F / static_cast<float>(count), i > 0, means, channels);
    }
    for (int64_t i = 0; i < count; ++i) {
      routines.binary(Binary::kSub, {in + i * channels}, {means}, deviations, channels);
      routines.binary(Binary::kMul, {deviations}, {deviations}, deviations, channels);
      routines.weigh(deviations, 1, i > 0, squares, channels);
    }
  }

  void join(const float* moments, const float* scale, float* means, float* factors) const {
    const int64_t width = channels / groups;
    for (int64_t first = 0; first < channels; first += width) {
      const auto average = [&](const auto& term) {
        double sum = 0;
        for (int64_t block = 0; block < blocks(); ++block) {
          const float* const row = moments + 3 * block * channels + first;
          const auto count = static_cast<double>(pixels_in(block));
          for (int64_t i = 0; i < width; ++i) sum += term(count, row[i], row[channels + i]);
        }
        return sum / static_cast<double>(pixels * width);
      };
      const double mean = average([](double count, double own, double) { return count * own; });
      const double variance = average([&](double count, double own, double squares) {
        return squares + count * (own - mean) * (own - mean);
      });
      for (int64_t i = first; i < first + width; ++i) {
        means[i] = static_cast<float>(mean);
        factors[i] = static_cast<float>(scale[i] / std::sqrt(variance + epsilon));
      }
    }
  }

  void run(const float* in, const float* scale, const float* bias, float* out,
           const Frame& frame) const {
    auto* const moments = reinterpret_cast<float*>(frame.workspace);
    float* const means = moments + 3 * blocks() * channels;
    float* const factors = means + channels;
    frame.workers.for_each(blocks(), [&](int64_t block, int /*seat*/) {
      measure(in + block * kNormBlockPixels * channels, block, moments + 3 * block * channels);
    });
    join(moments, scale, means, factors);
    frame.workers.for_ranges(pixels, kNormBlockPixels, [&](int64_t begin, int64_t end) {
      for (int64_t at = begin * channels; at < end * channels; at += channels) {
        routines.binary(Binary::kSub, {in + at}, {means}, out + at, channels);
        routines.binary(Binary::kMul, {out + at}, {factors}, out + at, channels);
        routines.binary(Binary::kAdd, {out + at}, {bias}, out + at, channels);
      }
    });
  }
};

class GroupNormKernel final : public Kernel {
 public:
  GroupNormKernel(const Value& value, const Lowering& lowering)
      : isa_(lowering.isa), name_(node_name(value)), attributes_(value.attributes()) {
    for (const Value& input : value.node().inputs) read(lowering, input);
    write(lowering, value);
  }

  Launch plan(const Sizes& sizes) const override {
    const Shape shape = sizes[writes[0]];
    const GroupNormPlan norm{vector_routines(isa_), shape[1] * shape[2], shape[3],
                             attributes_.get<int64_t>("num_groups"),
                             attributes_.get<float>("epsilon")};
    const auto run = [this, norm, images = shape[0]](const Frame& frame) {
      for (int64_t image = 0; image < images; ++image) {
        const int64_t start = image * norm.pixels * norm.channels;
        norm.run(frame.at<float>(reads[0]) + start, frame.at<float>(reads[1]),
                 frame.at<float>(reads[2]), frame.at<float>(writes[0]) + start, frame);
      }
    };
    return {run, norm.workspace_bytes(), {{"GroupNorm", name_, size_label(shape)}}};
  }

 private:
  Isa isa_;
  std::string name_;
  Attributes attributes_;
};

}  // namespace

std::unique_ptr<Kernel> lower_group_norm(const Value& value, const Lowering& lowering) {
  if (!value.is(fused::kGroupNorm)) return nullptr;
  return std::make_unique<GroupNormKernel>(value, lowering);
}

}  // namespace tapetum::cpu

#include "graph/operators/sliding_window.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "graph/operators/rules.h"

namespace tapetum::operators {
namespace {

enum class AutoPad { kNotSet, kSameUpper, kSameLower, kValid };

struct Settings {
  Settings(const Attributes& attributes, size_t rank)
      : auto_pad(static_cast<AutoPad>(choice_attribute(
            attributes, "auto_pad", {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"}))),
        pads(sizes_attribute(attributes, "pads", 2 * rank, 0, 0)),
        strides(sizes_attribute(attributes, "strides", rank, 1, 1)),
        dilations(sizes_attribute(attributes, "dilations", rank, 1, 1)) {
    if (auto_pad != AutoPad::kNotSet && pads != Ints(2 * rank, 0)) {
      fail<ModelError>("give either pads or auto_pad");
    }
  }

  Slide start(size_t axis, const Dim& kernel) const {
    expect_at_least(kernel, 1, "each size of the kernel");
    return {0, kernel, 0, pads[axis], strides[axis], dilations[axis]};
  }

  int64_t both_pads(size_t axis) const { return pads[axis] + pads[axis + strides.size()]; }
  bool keeps_size() const {
    return auto_pad == AutoPad::kSameUpper || auto_pad == AutoPad::kSameLower;
  }

  /// The share of `total` padding that goes before the image.
  Dim share_before(const Dim& total) const {
    return floor_div(max(total, 0) + (auto_pad == AutoPad::kSameUpper ? 0 : 1), 2);
  }

  AutoPad auto_pad;
  Ints pads;
  Ints strides;
  Ints dilations;
};

/// From the first tap at the first position to the last at the last.
Dim reach(const Slide& slide) { return (slide.positions - 1) * slide.stride + slide.span(); }

Dim count_positions(const Slide& slide, int64_t padding, bool round_up) {
  const Dim room = slide.image + padding - slide.span() + (round_up ? slide.stride - 1 : 0);
  if (room.is_number() && room.number() < 0) {
    fail<ModelError>("the kernel spans {}, more than the padded size of {}", slide.span().text(),
                     (slide.image + padding).text());
  }
  const Dim count = floor_div(room + slide.stride, slide.stride);
  // Rounding up never adds a position that starts past the image.
  return round_up ? min(count, divide_up(slide.image + slide.pad_before, slide.stride)) : count;
}

/// The runs along one axis alone.
std::vector<TapRun> axis_runs(const Slide& slide) {
  std::vector<TapRun> runs;
  for (int64_t tap = 0; tap < slide.kernel.number(); ++tap) {
    const int64_t shift = tap * slide.dilation - slide.pad_before.number();
    const auto first_to_reach = [&](int64_t element) {
      return ceil_div(std::max<int64_t>(element - shift, 0), slide.stride);
    };
    const int64_t begin = first_to_reach(0);
    const int64_t end = std::min(first_to_reach(slide.image.number()), slide.positions.number());
    if (begin < end) runs.push_back({tap, begin, begin * slide.stride + shift, end - begin});
  }
  return runs;
}

}  // namespace

Slides slide_over(std::span<const Dim> image, std::span<const Dim> kernel,
                  const Attributes& attributes, bool round_up) {
  const Settings settings(attributes, image.size());
  Slides slides;
  for (size_t axis = 0; axis < image.size(); ++axis) {
    Slide& slide = slides.emplace_back(settings.start(axis, kernel[axis]));
    slide.image = image[axis];
    if (settings.keeps_size()) {
      slide.positions = divide_up(slide.image, slide.stride);
      slide.pad_before = settings.share_before(reach(slide) - slide.image);
      slide.pad_after = max(reach(slide) - slide.image, 0) - slide.pad_before;
    } else {
      slide.pad_after = settings.both_pads(axis) - slide.pad_before;
      slide.positions = count_positions(slide, settings.both_pads(axis),
                                        round_up && settings.auto_pad == AutoPad::kNotSet);
    }
  }
  return slides;
}

Slides slide_back(std::span<const Dim> positions, std::span<const Dim> kernel,
                  const Attributes& attributes) {
  const size_t rank = positions.size();
  const Settings settings(attributes, rank);
  const Ints extra = sizes_attribute(attributes, "output_padding", rank, 0, 0);
  const Ints wanted = sizes_attribute(attributes, "output_shape", rank, 1, 1);
  const bool is_sized = attributes.has("output_shape");
  Slides slides;
  for (size_t axis = 0; axis < rank; ++axis) {
    Slide& slide = slides.emplace_back(settings.start(axis, kernel[axis]));
    if (extra[axis] >= std::max(slide.stride, slide.dilation)) {
      fail<ModelError>("output_padding must be less than the stride or the dilation");
    }
    slide.positions = positions[axis];
    const Dim unpadded = reach(slide) + extra[axis];
    if (is_sized || settings.keeps_size()) {
      slide.image = is_sized ? wanted[axis] : slide.positions * slide.stride;
      slide.pad_before = settings.share_before(unpadded - slide.image);
    } else {
      slide.image = unpadded - settings.both_pads(axis);
    }
    expect_at_least(slide.image, 1, "each size of the output");
  }
  return slides;
}

std::vector<TapRun> tap_runs(const Slides& slides) {
  std::vector<TapRun> runs(1);
  int64_t outer_stride = 0;
  for (const Slide& slide : slides) {
    const std::vector<TapRun> along = axis_runs(slide);
    std::vector<TapRun> longer;
    for (const TapRun& outer : runs) {
      for (int64_t i = 0; i < outer.length; ++i) {
        const int64_t tap = outer.tap * slide.kernel.number();
        const int64_t position = (outer.position + i) * slide.positions.number();
        const int64_t element = (outer.element + i * outer_stride) * slide.image.number();
        for (const TapRun& run : along) {
          longer.push_back(
              {tap + run.tap, position + run.position, element + run.element, run.length});
        }
      }
    }
    runs = std::move(longer);
    outer_stride = slide.stride;
  }
  return runs;
}

Attributes required_lists(const Attributes& attributes, std::initializer_list<const char*> names) {
  Attributes chosen;
  for (const char* name : names) chosen = chosen.with(name, attributes.get<Ints>(name));
  return chosen;
}

}  // namespace tapetum::operators

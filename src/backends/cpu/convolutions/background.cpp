#include "backends/cpu/convolutions/background.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace tapetum::cpu {

Background find_background(ConstRows pixels, int64_t count, const Workers& workers) {
  constexpr int64_t kSamples = 61;
  constexpr int64_t kFewestAlike = 6;
  if (count < kSamples) return {};
  const auto same = [bytes = pixels.stride * sizeof(float)](const float* a, const float* b) {
    return std::memcmp(a, b, bytes) == 0;
  };
  std::array<const float*, kSamples> samples{};
  for (int64_t i = 0; i < kSamples; ++i) samples[i] = pixels.row(i * count / kSamples);

  Background background;
  int64_t most = kFewestAlike - 1;
  for (const float* sample : samples) {
    const int64_t alike = std::count_if(samples.begin(), samples.end(),
                                        [&](const float* other) { return same(sample, other); });
    if (alike > most) background.pixel = sample;
    most = std::max(most, alike);
  }
  if (background.pixel == nullptr) return background;
  background.covers.resize(count);
  workers.for_ranges(count, 4096, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i)
      background.covers[i] = same(pixels.row(i), background.pixel) ? 1 : 0;
  });
  return background;
}

}  // namespace tapetum::cpu

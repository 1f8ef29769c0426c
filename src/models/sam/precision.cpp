#include "models/sam/precision.h"

#include <algorithm>
#include <array>

namespace tapetum::sam {
namespace {

/// A commit names its weights, whichever repository or mirror they come from.
constexpr std::array<std::string_view, 1> kPassedInInt8 = {
    "de431c4043854a71d8101e17995dfe596bf101a5",  // facebook/sam2.1-hiera-tiny
};

}  // namespace

SessionOptions encoder_options(const ModelSource& source) {
  SessionOptions options = source.options().session;
  if (options.precision != Precision::kAuto) return options;
  const bool passed =
      source.options().allows_int8 && source.options().graphs.empty() &&
      std::count(kPassedInInt8.begin(), kPassedInInt8.end(), source.repository().commit()) > 0;
  options.precision = fastest_precision(passed ? Precision::kInt8 : Precision::kBf16, options);
  return options;
}

SessionOptions decoder_options(SessionOptions encoder, size_t features) {
  constexpr size_t kSam2Features = 3;
  const bool is_first_sam = features > 0 && features < kSam2Features;
  const bool narrow =
      encoder.precision == Precision::kBf16 || encoder.precision == Precision::kInt8;
  if (narrow && is_first_sam) {
    // In bf16, ViT-B's decoder can move 6% of an ambiguous mask; its encoder moves 0.4%.
    encoder.precision = Precision::kFp32;
  } else if (encoder.precision == Precision::kInt8) {
    encoder.precision = fastest_precision(Precision::kBf16, encoder);
  }
  encoder.steady_inputs = features;
  return encoder;
}

}  // namespace tapetum::sam

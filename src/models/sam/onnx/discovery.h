#pragma once

#include "models/common/source.h"
#include "models/sam/onnx/signature.h"

namespace tapetum::sam {

struct GraphPair {
  StoredGraph encoder;
  StoredGraph decoder;
  DecoderSignature signature;
  /// As feature_sources gives them.
  std::vector<std::string> features;
};

/// The graphs that the options name, or else the best pair among the repository's ONNX files, of
/// which it fetches no more than it must. Throws AmbiguousModel if several are best, and
/// ModelError if there is none or a file that it reads is malformed.
GraphPair find_pair(ModelSource& source);

}  // namespace tapetum::sam

#include "graph/operators/families.h"

namespace tapetum::operators {

std::vector<Operator> every_family() {
  std::vector<Operator> all;
  for (const auto family :
       {activation_family,    attention_family,   binary_family,      blocks_family,
        convolution_family,   einsum_family,      generation_family,  grid_sample_family,
        indexing_family,      logic_family,       matrix_family,      movement_family,
        normalisation_family, padding_family,     pooling_family,     quantisation_family,
        reduction_family,     reshaping_family,   resize_family,      scattering_family,
        selection_family,     suppression_family, transformer_family, unary_family,
        windows_family,       deformable_family,  channels_family}) {
    for (const Operator& op : family()) all.push_back(op);
  }
  for (const Operator& op : sparse_family()) all.push_back(op);
  return all;
}

}  // namespace tapetum::operators

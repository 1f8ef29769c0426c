#pragma once

#include <vector>

#include "graph/operator.h"

namespace tapetum::operators {

using Family = std::vector<Operator>;

// Each is defined in the file of its name.
Family activation_family();
Family attention_family();
Family binary_family();
Family blocks_family();
Family channels_family();
Family convolution_family();
Family deformable_family();
Family einsum_family();
Family generation_family();
Family grid_sample_family();
Family indexing_family();
Family logic_family();
Family matrix_family();
Family movement_family();
Family normalisation_family();
Family padding_family();
Family pooling_family();
Family quantisation_family();
Family reduction_family();
Family reshaping_family();
Family resize_family();
Family scattering_family();
Family selection_family();
Family sparse_family();
Family suppression_family();
Family transformer_family();
Family unary_family();
Family windows_family();

std::vector<Operator> every_family();

}  // namespace tapetum::operators

#pragma once

#include <vector>

#include "graph/operator.h"

namespace tapetum::operators {

using Family = std::vector<Operator>;

// Each is defined in the file of its name.
Family attention_family();
Family binary_family();
Family convolution_family();
Family indexing_family();
Family matrix_family();
Family movement_family();
Family normalisation_family();
Family pooling_family();
Family reshaping_family();
Family resize_family();
Family unary_family();
Family windows_family();

std::vector<Operator> every_family();

}  // namespace tapetum::operators

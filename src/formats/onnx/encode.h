#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "formats/onnx/model.h"
#include "graph/tensor_info.h"

/// ONNX's messages as bytes. A message is its fields one after another, so they join with +.
namespace tapetum::onnx::encode {

std::string number(uint32_t field, int64_t value);
/// Text, or a message within this one.
std::string bytes(uint32_t field, std::string_view value);

/// With `external`, the tensor's data is there and not in the message.
std::string tensor(std::string_view name, const Tensor& tensor,
                   const std::optional<ExternalData>& external = std::nullopt);
std::string attribute(std::string_view name, const Attribute& value);
std::string graph_attribute(std::string_view name, std::string_view graph);
std::string value_info(std::string_view name, const TensorInfo& info);

}  // namespace tapetum::onnx::encode

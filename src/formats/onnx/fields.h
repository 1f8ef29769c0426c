#pragma once

#include <cstdint>

/// Field numbers of the messages in onnx.proto, as far as we read or write them.
namespace tapetum::onnx::field {

// clang-format off
namespace model {
enum : uint8_t { kIrVersion = 1, kProducerName = 2, kProducerVersion = 3, kGraph = 7, kOpset = 8,
                 kFunction = 25 };
}
namespace opset {
enum : uint8_t { kDomain = 1, kVersion = 2 };
}
namespace function {
enum : uint8_t { kName = 1, kInput = 4, kOutput = 5, kNode = 7, kOpset = 9, kDomain = 10,
                 kDefault = 11, kOverload = 13 };
}
namespace graph {
enum : uint8_t { kNode = 1, kName = 2, kInitialiser = 5, kInput = 11, kOutput = 12, kValueInfo = 13,
                 kSparseInitialiser = 15 };
}
namespace node {
enum : uint8_t { kInput = 1, kOutput = 2, kName = 3, kOperator = 4, kAttribute = 5, kDomain = 7,
                 kOverload = 8 };
}
namespace attribute {
enum : uint8_t { kName = 1, kFloat = 2, kInt = 3, kString = 4, kTensor = 5, kGraph = 6, kFloats = 7,
                 kInts = 8, kType = 20, kReference = 21 };
}
namespace tensor {
enum : uint8_t { kDims = 1, kType = 2, kFloats = 4, kInt32s = 5, kInt64s = 7, kName = 8, kRaw = 9,
                 kDoubles = 10, kUInt64s = 11, kExternal = 13, kLocation = 14 };
}
namespace entry {
enum : uint8_t { kKey = 1, kValue = 2 };
}
namespace value_info {
enum : uint8_t { kName = 1, kType = 2 };
}
namespace type {
enum : uint8_t { kTensor = 1 };
}
namespace tensor_type {
enum : uint8_t { kElement = 1, kShape = 2 };
}
namespace shape {
enum : uint8_t { kDim = 1 };
}
namespace dim {
enum : uint8_t { kNumber = 1, kSymbol = 2 };
}
// clang-format on

/// The values of attribute::kType.
enum class AttributeType : uint8_t { kFloat = 1, kInt, kString, kTensor, kGraph, kFloats, kInts };

/// The value of tensor::kLocation for data in another file.
inline constexpr int kExternalLocation = 1;

}  // namespace tapetum::onnx::field

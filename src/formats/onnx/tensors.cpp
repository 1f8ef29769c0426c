#include "formats/onnx/tensors.h"

#include <bit>

#include "base/text.h"
#include "formats/impostors.h"
#include "formats/onnx/fields.h"
#include "formats/onnx/message.h"

namespace tapetum::onnx {
namespace {

static_assert(std::endian::native == std::endian::little, "ONNX's raw data is little-endian");

using Bytes = std::span<const std::byte>;

void expect_size(const TensorProto& tensor, uint64_t needed, uint64_t held, std::string_view unit) {
  if (needed == held) return;
  fail<ModelError>("the tensor {} is {}{}, which takes {} {}, but it holds {}", quote(tensor.name),
                   type_name(tensor.type), to_string(tensor.shape), needed, unit, held);
}

uint64_t byte_size(const TensorProto& tensor, DType dtype) {
  return element_count(tensor.shape) * size_of(dtype);
}

Tensor from_bytes(const TensorProto& tensor, DType dtype, Bytes bytes,
                  const std::shared_ptr<const MappedFile>& file) {
  expect_size(tensor, byte_size(tensor, dtype), bytes.size(), "bytes");
  // Any byte but zero is true, while a bool may only be 0 or 1.
  if (dtype == DType::kBool) {
    return Tensor(DType::kUInt8, tensor.shape, bytes.data(), file).cast(dtype);
  }
  Tensor mapped(dtype, tensor.shape, bytes.data(), file);
  if (reinterpret_cast<uintptr_t>(bytes.data()) % size_of(dtype) == 0) return mapped;
  Tensor copy = mapped.clone();
  mapped.release_pages();
  return copy;
}

template <class T>
Tensor listed_in(const TensorProto& tensor, uint32_t field) {
  std::vector<T> numbers;
  try {
    for (Message in(tensor.message); in.next();) {
      if (in.field() == field) in.append_to(numbers);
    }
  } catch (const protozero::exception&) {
    fail<ModelError>("the numbers of the tensor {} are damaged", quote(tensor.name));
  }
  expect_size(tensor, element_count(tensor.shape), numbers.size(), "numbers");
  return Tensor::from(tensor.shape, numbers);
}

Tensor from_numbers(const TensorProto& tensor, DType dtype) {
  using namespace field::tensor;
  if (dtype == DType::kFloat32) return listed_in<float>(tensor, kFloats);
  if (dtype == DType::kFloat64) return listed_in<double>(tensor, kDoubles);
  if (dtype == DType::kInt64) return listed_in<int64_t>(tensor, kInt64s);
  const bool is_wide = dtype == DType::kUInt32 || dtype == DType::kUInt64;
  const Tensor numbers = listed_in<int64_t>(tensor, is_wide ? kUInt64s : kInt32s);
  if (!is_floating(dtype)) return numbers.cast(dtype);
  // The 16-bit floats are listed by their bits.
  const Tensor bits = numbers.cast(DType::kUInt16);
  return Tensor(dtype, tensor.shape, bits.bytes(), nullptr).clone();
}

/// Why a file of weights might be shorter than its model says.
std::string_view explain_short_file(Bytes bytes) {
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return explain_impostor(text).value_or("it is cut off or belongs to another model");
}

}  // namespace

Tensor TensorReader::read(const TensorProto& tensor) {
  const std::optional<DType> dtype = dtype_of(tensor.type);
  if (!dtype) {
    fail<ModelError>("the tensor {} holds {}, a type that is not supported", quote(tensor.name),
                     type_name(tensor.type));
  }
  Tensor stored = read_as_stored(tensor, *dtype);
  if (*dtype != DType::kFloat16) return stored;
  Tensor promoted = stored.cast(DType::kFloat32);
  stored.release_pages();
  return promoted;
}

Tensor TensorReader::read_as_stored(const TensorProto& tensor, DType dtype) {
  if (tensor.external) return read_external(tensor, *tensor.external, dtype);
  if (tensor.raw) return from_bytes(tensor, dtype, std::as_bytes(std::span(*tensor.raw)), file_);
  return from_numbers(tensor, dtype);
}

Tensor TensorReader::read_external(const TensorProto& tensor, const ExternalData& data,
                                   DType dtype) {
  std::shared_ptr<const MappedFile>& file = sidecars_[data.location];
  try {
    if (!file) file = std::make_shared<MappedFile>(find_external_(data.location));
  } catch (const InputError& error) {
    fail<ModelError>("its weights are in a file that must lie beside it: {}", error.what());
  }
  const Bytes bytes = file->bytes();
  const uint64_t length = data.length.value_or(byte_size(tensor, dtype));
  if (data.offset > bytes.size() || length > bytes.size() - data.offset) {
    fail<ModelError>("the tensor {} lies past the end of {}: {}", quote(tensor.name),
                     quote(data.location), explain_short_file(bytes));
  }
  return from_bytes(tensor, dtype, bytes.subspan(data.offset, length), file);
}

}  // namespace tapetum::onnx

#include "formats/safetensors.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <nlohmann/json.hpp>
#include <optional>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "formats/impostors.h"

namespace tapetum {
namespace {

// A file is a 64-bit length, a JSON header of that length, and the tensors end to end.
static_assert(std::endian::native == std::endian::little, "the format is little-endian");
constexpr size_t kLengthBytes = sizeof(uint64_t);
constexpr uint64_t kLongestHeader = 100'000'000;  // The format's own limit.
constexpr std::string_view kMetadataKey = "__metadata__";

struct TypeCode {
  std::string_view code;
  DType dtype;
};

constexpr std::array<TypeCode, 13> kTypeCodes = {{{"F32", DType::kFloat32},
                                                  {"F16", DType::kFloat16},
                                                  {"BF16", DType::kBFloat16},
                                                  {"F64", DType::kFloat64},
                                                  {"BOOL", DType::kBool},
                                                  {"I8", DType::kInt8},
                                                  {"I16", DType::kInt16},
                                                  {"I32", DType::kInt32},
                                                  {"I64", DType::kInt64},
                                                  {"U8", DType::kUInt8},
                                                  {"U16", DType::kUInt16},
                                                  {"U32", DType::kUInt32},
                                                  {"U64", DType::kUInt64}}};

std::optional<DType> dtype_of(std::string_view code) {
  const auto* match = std::ranges::find(kTypeCodes, code, &TypeCode::code);
  return match == kTypeCodes.end() ? std::nullopt : std::optional(match->dtype);
}

std::string_view code_of(DType dtype) {
  return std::ranges::find(kTypeCodes, dtype, &TypeCode::dtype)->code;
}

std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

template <class... Args>
[[noreturn]] void fail_damaged(const std::filesystem::path& path, fmt::format_string<Args...> cause,
                               Args&&... args) {
  fail<ModelError>("{} is damaged: {}; delete it and download or export it again",
                   quote(path.native()), fmt::format(cause, std::forward<Args>(args)...));
}

[[noreturn]] void fail_cut_off(const std::filesystem::path& path, uint64_t size, uint64_t needed) {
  fail<ModelError>("{} is cut off: it has {} bytes and needs {}; delete it and download it again",
                   quote(path.native()), size, needed);
}

std::string_view header_of(std::string_view file, const std::filesystem::path& path) {
  uint64_t length = 0;
  if (file.size() > kLengthBytes) std::memcpy(&length, file.data(), kLengthBytes);
  if (length == 0 || length > kLongestHeader ||
      !trim(file.substr(kLengthBytes, 64)).starts_with('{')) {
    fail<ModelError>("{} is not a safetensors file: {}", quote(path.native()),
                     explain_impostor(file).value_or("it does not start with the format's header"));
  }
  if (length > file.size() - kLengthBytes) fail_cut_off(path, file.size(), kLengthBytes + length);
  return file.substr(kLengthBytes, length);
}

/// The field `key` of `object`, if it is a list of sizes.
std::optional<Shape> sizes_at(const Json& object, const char* key) {
  const auto field = object.find(key);
  if (field == object.end() || !field->is_array()) return std::nullopt;
  Shape sizes;
  for (const Json& size : *field) {
    if (!size.is_number_unsigned() || size.get<int64_t>() < 0) return std::nullopt;
    sizes.push_back(size.get<int64_t>());
  }
  return sizes;
}

Metadata metadata_of(const Json& object) {
  Metadata metadata;
  if (!object.is_object()) return metadata;
  for (const auto& [key, value] : object.get_ref<const Json::object_t&>()) {
    metadata[key] = value.is_string() ? value.get<std::string>() : dump_json(value);
  }
  return metadata;
}

}  // namespace

SafetensorsFile::SafetensorsFile(std::filesystem::path path) : path_(std::move(path)) {
  try {
    mapping_ = std::make_shared<const MappedFile>(path_);
  } catch (const InputError& error) {
    throw ModelError(error.what());
  }
  try {
    read_header();
    check_layout();
  } catch (const InputError& error) {
    fail_damaged(path_, "{}", error.what());
  }
}

void SafetensorsFile::read_header() {
  const std::string_view text = header_of(as_text(mapping_->bytes()), path_);
  data_ = mapping_->bytes().subspan(kLengthBytes + text.size());
  const Json header = parse_json(text, "its header");
  for (const auto& [name, fields] : header.get_ref<const Json::object_t&>()) {
    if (name == kMetadataKey) {
      metadata_ = metadata_of(fields);
      continue;
    }
    const auto type = fields.find("dtype");
    std::optional<Shape> shape = sizes_at(fields, "shape");
    const std::optional<Shape> offsets = sizes_at(fields, "data_offsets");
    if (type == fields.end() || !type->is_string() || !shape || !offsets || offsets->size() != 2 ||
        offsets->front() > offsets->back()) {
      fail_damaged(path_, "the tensor {} needs a valid dtype, shape and data_offsets", quote(name));
    }
    entries_[name] = {type->get<std::string>(), std::move(*shape),
                      static_cast<uint64_t>(offsets->front()),
                      static_cast<uint64_t>(offsets->back())};
  }
}

void SafetensorsFile::check_layout() const {
  std::vector<const decltype(entries_)::value_type*> in_order;
  for (const auto& named : entries_) {
    const auto& [name, entry] = named;
    const int64_t count = element_count(entry.shape);
    const std::optional<DType> dtype = dtype_of(entry.type);
    if (dtype && count * size_of(*dtype) != entry.end - entry.begin) {
      fail_damaged(path_, "the tensor {} is {}{} but is given {} bytes", quote(name),
                   name_of(*dtype), to_string(entry.shape), entry.end - entry.begin);
    }
    in_order.push_back(&named);
  }
  std::ranges::sort(in_order, {}, [](const auto* named) {
    return std::pair(named->second.begin, named->second.end);
  });

  uint64_t end = 0;
  std::string_view previous;
  for (const auto* named : in_order) {
    const auto& [name, entry] = *named;
    if (entry.begin < end) {
      fail_damaged(path_, "the tensors {} and {} overlap", quote(previous), quote(name));
    }
    if (entry.begin > end) {
      fail_damaged(path_, "the tensor {} starts at offset {} instead of {}", quote(name),
                   entry.begin, end);
    }
    end = entry.end;
    previous = name;
  }
  const uint64_t size = mapping_->bytes().size();
  if (end > data_.size()) fail_cut_off(path_, size, size - data_.size() + end);
  if (end < data_.size()) {
    fail_damaged(path_, "{} stray bytes follow the last tensor", data_.size() - end);
  }
}

std::vector<StoredTensor> SafetensorsFile::contents() const {
  std::vector<StoredTensor> contents;
  contents.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) {
    const std::optional<DType> dtype = dtype_of(entry.type);
    contents.push_back({name, dtype ? std::string(name_of(*dtype)) : entry.type, entry.shape,
                        entry.end - entry.begin});
  }
  return contents;
}

Tensor SafetensorsFile::tensor(std::string_view name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) {
    fail<ModelError>("{} has no tensor {}", quote(path_.native()), quote(name));
  }
  const Entry& entry = found->second;
  const std::optional<DType> dtype = dtype_of(entry.type);
  if (!dtype) {
    fail<ModelError>(
        "the tensor {} in {} has the type {}, which is not supported; use float32, float16 or "
        "bfloat16 weights",
        quote(name), quote(path_.native()), quote(entry.type));
  }
  const std::byte* data = data_.data() + entry.begin;
  if (*dtype == DType::kBool &&
      std::any_of(data, data_.data() + entry.end, [](std::byte b) { return b > std::byte{1}; })) {
    // A C++ bool may hold only 0 or 1.
    return Tensor(DType::kUInt8, entry.shape, data, mapping_).cast(DType::kBool);
  }
  Tensor view(*dtype, entry.shape, data, mapping_);
  if (reinterpret_cast<uintptr_t>(data) % size_of(*dtype) == 0) return view;
  Tensor aligned = view.clone();
  view.release_pages();
  return aligned;
}

void write_safetensors(const std::filesystem::path& path, const NamedTensors& tensors,
                       const Metadata& metadata) {
  // The format allows no padding between tensors, but widest first keeps them all aligned.
  std::vector<const NamedTensors::value_type*> in_order;
  for (const auto& named : tensors) in_order.push_back(&named);
  std::stable_sort(in_order.begin(), in_order.end(), [](const auto* left, const auto* right) {
    return size_of(left->second.dtype()) > size_of(right->second.dtype());
  });

  Json::object_t header;
  header.reserve(tensors.size() + 1);
  if (!metadata.empty()) header.emplace_back(kMetadataKey, metadata);
  uint64_t offset = 0;
  for (const auto* named : in_order) {
    const auto& [name, tensor] = *named;
    if (!tensor || name == kMetadataKey) {
      fail<Error>("cannot store {} as {} in {}", describe(tensor), quote(name),
                  quote(path.native()));
    }
    header.emplace_back(name, Json{{"dtype", code_of(tensor.dtype())},
                                   {"shape", tensor.shape()},
                                   {"data_offsets", {offset, offset + tensor.byte_size()}}});
    offset += tensor.byte_size();
  }
  std::string text = dump_json(std::move(header));
  text.resize(round_up(text.size(), kLengthBytes), ' ');
  const uint64_t length = text.size();

  AtomicFile file(path);
  file.write(as_text(std::as_bytes(std::span(&length, 1))));
  file.write(text);
  for (const auto* named : in_order) {
    file.write(as_text({named->second.bytes(), named->second.byte_size()}));
  }
  file.commit();
}

}  // namespace tapetum

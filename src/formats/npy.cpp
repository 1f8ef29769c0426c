#include "formats/npy.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/number_text.h"
#include "base/resources.h"
#include "base/text.h"
#include "graph/operator.h"

namespace tapetum::npy {
namespace {

constexpr auto kCodes = std::to_array<std::pair<std::string_view, DType>>({
    {"f2", DType::kFloat16},
    {"f4", DType::kFloat32},
    {"f8", DType::kFloat64},
    {"i1", DType::kInt8},
    {"i2", DType::kInt16},
    {"i4", DType::kInt32},
    {"i8", DType::kInt64},
    {"u1", DType::kUInt8},
    {"u2", DType::kUInt16},
    {"u4", DType::kUInt32},
    {"u8", DType::kUInt64},
    {"b1", DType::kBool},
    {"V2", DType::kBFloat16},
});
constexpr uint64_t kLongestHeader = 65535;
/// As in NumPy.
constexpr size_t kMostNumpyAxes = 64;

struct Header {
  DType dtype;
  bool big_endian;
  bool fortran_order;
  Shape shape;
};

[[noreturn]] void refuse_header() { throw InputError("its header is damaged"); }

/// The header is a Python dictionary. This gives all that follows one key's colon.
std::string_view after_key(std::string_view text, std::string_view key) {
  const size_t colon = text.find(':', text.find(key));
  if (colon == std::string_view::npos) refuse_header();
  return trim(text.substr(colon + 1));
}

std::string_view until(std::string_view text, std::string_view enders) {
  const size_t end = text.find_first_of(enders, 1);
  if (end == std::string_view::npos) refuse_header();
  return text.substr(1, end - 1);
}

DType parse_type(std::string_view description) {
  for (const auto& [code, dtype] : kCodes) {
    if (description.size() == code.size() + 1 && description.ends_with(code)) return dtype;
  }
  fail<InputError>(
      "it holds {}; save plain numbers or booleans",
      description == "|O" ? "pickled Python objects" : "the type " + quote(description));
}

Shape parse_shape(std::string_view text) {
  Shape shape;
  while (!(text = trim(text)).empty()) {
    const auto size = parse_exactly<int64_t>(trim(text.substr(0, text.find(','))));
    if (!size || shape.size() == kMostNumpyAxes) refuse_header();
    shape.push_back(*size);
    text.remove_prefix(std::min(text.find(','), text.size() - 1) + 1);
  }
  return shape;
}

Header parse_header(std::string_view text) {
  const std::string_view type = after_key(text, "descr");
  if (type.starts_with('[')) throw InputError("it holds records; save plain numbers or booleans");
  const std::string_view description = until(type, "'\"");
  return {parse_type(description), description.starts_with('>'),
          after_key(text, "fortran_order").starts_with("True"),
          parse_shape(until(after_key(text, "shape"), ")"))};
}

void swap_bytes(Tensor& tensor) {
  const size_t width = size_of(tensor.dtype());
  for (size_t offset = 0; offset < tensor.byte_size(); offset += width) {
    std::reverse(tensor.mutable_bytes() + offset, tensor.mutable_bytes() + offset + width);
  }
}

Tensor read_data(Header header, uint64_t size, FunctionRef<void(std::span<std::byte>)> read) {
  const uint64_t needed = element_count(header.shape) * size_of(header.dtype);
  if (needed != size) {
    fail<InputError>("{}{} takes {} bytes, but it has {}; it is cut off or damaged",
                     name_of(header.dtype), to_string(header.shape), needed, size);
  }
  if (size > physical_memory_bytes()) {
    fail<InputError>("it takes {}, more than this machine's memory", format_bytes(size));
  }
  if (header.fortran_order) std::reverse(header.shape.begin(), header.shape.end());
  // Any byte but zero is true, while a bool may only be 0 or 1.
  Tensor stored(header.dtype == DType::kBool ? DType::kUInt8 : header.dtype, header.shape);
  read({stored.mutable_bytes(), stored.byte_size()});
  if (header.big_endian) swap_bytes(stored);
  Tensor tensor = stored.cast(header.dtype);
  if (!header.fortran_order) return tensor;
  return Operation{find_operator("Transpose")}.evaluate({&tensor, 1})[0];
}

/// `take` gives the file's next bytes.
std::string take_header(uint64_t size, FunctionRef<std::string(uint64_t count)> take) {
  if (size < kMagic.size() || take(kMagic.size()) != kMagic) {
    throw InputError("it is not a NumPy array");
  }
  const int major = static_cast<uint8_t>(take(2)[0]);
  if (major < 1 || major > 3) fail<InputError>("version {} of NumPy's format is unknown", major);
  const std::string digits = take(major == 1 ? 2 : 4);
  uint64_t length = 0;
  for (size_t i = digits.size(); i-- > 0;) length = length << 8 | static_cast<uint8_t>(digits[i]);
  if (length > kLongestHeader) refuse_header();
  return take(length);
}

/// Removes one `('name', '<f4')` or `('name', '<f4', (3,))` from the list.
void take_field(std::string_view& list, Records& records) {
  const auto skip = [&](size_t count) { list = trim(list.substr(std::min(count, list.size()))); };
  const auto take_word = [&] {
    skip(1);
    if (!list.starts_with('\'')) throw InputError("its records are nested; save flat ones");
    const std::string_view word = until(list, "'");
    skip(word.size() + 2);
    return word;
  };
  const std::string_view name = take_word();
  const std::string_view type = take_word();
  Shape shape;
  if (list.starts_with(',')) {
    skip(1);
    const std::string_view sizes = until(list, ")");
    shape = parse_shape(sizes);
    skip(sizes.size() + 2);
  }
  skip(1);
  if (list.starts_with(',')) skip(1);

  if (type.starts_with("|V") || type.starts_with("|S")) {
    const Shape bytes = parse_shape(type.substr(2));
    shape.insert(shape.end(), bytes.begin(), bytes.end());
  } else {
    const DType dtype = parse_type(type);
    const bool has_order = std::any_of(records.fields.begin(), records.fields.end(),
                                       [](const auto& field) { return size_of(field.dtype) > 1; });
    if (size_of(dtype) > 1 &&
        std::exchange(records.big_endian, type[0] == '>') != (type[0] == '>') && has_order) {
      throw InputError("its fields differ in byte order");
    }
    records.fields.push_back({std::string(name), records.size, dtype});
    shape.push_back(static_cast<int64_t>(size_of(dtype)));
  }
  if (element_count(shape) > INT32_MAX) refuse_header();
  records.size += element_count(shape);
}

}  // namespace

Tensor decode(uint64_t size, FunctionRef<void(std::span<std::byte>)> read) {
  Header header = parse_header(take_header(size, [&](uint64_t count) {
    if (count > size) throw InputError("it is cut off");
    std::string text(count, '\0');
    read(std::as_writable_bytes(std::span(text)));
    size -= count;
    return text;
  }));
  return read_data(std::move(header), size, read);
}

std::optional<Records> find_records(std::string_view file) {
  const std::string header = take_header(file.size(), [&](uint64_t count) {
    if (count > file.size()) throw InputError("it is cut off");
    return std::string(std::exchange(file, file.substr(count)).substr(0, count));
  });
  std::string_view list = after_key(header, "descr");
  if (!list.starts_with('[')) return std::nullopt;
  Records records{.data = file};
  for (list = trim(list.substr(1)); list.starts_with('(');) take_field(list, records);
  if (after_key(list, "fortran_order").starts_with("True")) {
    throw InputError("its records are in Fortran order; save them in C order");
  }
  records.count = element_count(parse_shape(until(after_key(list, "shape"), ")")));
  return records;
}

std::string header_of(const Tensor& tensor) {
  constexpr int64_t kAlignment = 64;
  const auto* code = std::find_if(kCodes.begin(), kCodes.end(),
                                  [&](const auto& pair) { return pair.second == tensor.dtype(); });
  std::string sizes;
  for (const int64_t size : tensor.shape()) sizes += fmt::format("{},", size);
  std::string text =
      fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({})}}", code->first, sizes);
  const size_t prefix = kMagic.size() + 4;
  text.resize(round_up(prefix + text.size() + 1, kAlignment) - prefix, ' ');
  text.back() = '\n';
  const std::string version_and_length = {1, 0, static_cast<char>(text.size() & 0xff),
                                          static_cast<char>(text.size() >> 8)};
  return std::string(kMagic) + version_and_length + text;
}

}  // namespace tapetum::npy

#pragma once

#include <protozero/pbf_reader.hpp>
#include <string_view>
#include <type_traits>
#include <vector>

namespace tapetum::onnx {

/// Walks a protobuf message's fields, skipping those that are not read. Unlike protozero's own
/// reader it checks each field's wire type. Damage throws protozero::exception.
class Message {
 public:
  explicit Message(std::string_view bytes) : reader_(bytes.data(), bytes.size()) {}

  bool next() {
    if (unread_) reader_.skip();
    unread_ = reader_.next();
    return unread_;
  }

  uint32_t field() const { return reader_.tag(); }

  std::string_view bytes() {
    const protozero::data_view view = take(Wire::length_delimited).get_view();
    return {view.data(), view.size()};
  }

  template <class T = int64_t>
  T number() {
    if constexpr (std::is_same_v<T, float>) {
      return take(Wire::fixed32).get_float();
    } else if constexpr (std::is_same_v<T, double>) {
      return take(Wire::fixed64).get_double();
    } else {
      return take(Wire::varint).get_int64();
    }
  }

  /// Reads a repeated field, packed or not.
  template <class T>
  void append_to(std::vector<T>& numbers) {
    if (reader_.wire_type() != Wire::length_delimited) return numbers.push_back(number<T>());
    const auto append = [&](const auto& range) {
      for (const T value : range) numbers.push_back(value);
    };
    if constexpr (std::is_same_v<T, float>) {
      append(take(Wire::length_delimited).get_packed_float());
    } else if constexpr (std::is_same_v<T, double>) {
      append(take(Wire::length_delimited).get_packed_double());
    } else {
      append(take(Wire::length_delimited).get_packed_int64());
    }
  }

 private:
  using Wire = protozero::pbf_wire_type;

  protozero::pbf_reader& take(Wire expected) {
    if (reader_.wire_type() != expected) throw protozero::unknown_pbf_wire_type_exception();
    unread_ = false;
    return reader_;
  }

  protozero::pbf_reader reader_;
  bool unread_ = false;
};

}  // namespace tapetum::onnx

#include "fuzz/onnx_mutator.h"

#include <array>
#include <limits>

#include "formats/onnx/files.h"
#include "formats/onnx/reader.h"

namespace tapetum::fuzz {
namespace {

namespace proto = test::proto;
namespace field = proto::field;

constexpr std::string_view kAttributeNames =
    "align_corners allowzero alpha antialias approximate auto_pad axes axis batch_dims beta "
    "block_size blocksize ceil_mode center_point_box coordinate_transformation_mode "
    "count_include_pad cubic_coeff_a dilations direction dtype ends epsilon equation "
    "exclude_outside exclusive fmod group interleaved is_causal k keep_aspect_ratio_policy "
    "keepdims "
    "kernel_shape kv_num_heads largest mode nearest_mode noop_with_empty_axes num_groups "
    "num_heads num_outputs output_dtype output_padding output_shape p padding_mode pads perm "
    "q_num_heads reduction reverse rotary_embedding_dim scales select_last_index size split starts "
    "strides to transA transB upper value";
constexpr std::string_view kAttributeWords =
    "CRD LEFT RIGHT SAME_LOWER SAME_UPPER VALID add align_corners asymmetric border ceil constant "
    "cubic edge half_pixel_symmetric linear max mul nearest not_larger not_smaller reflect "
    "reflection tanh tf_crop_and_resize wrap ij,jk->ik ii->i ...i";

struct WireField {
  uint64_t number = 0;
  /// With its key and length.
  std::string_view whole;
  std::optional<std::string_view> payload;
};

uint64_t take_varint(std::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes[0]);
    bytes.remove_prefix(1);
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) break;
  }
  return value;
}

/// Takes whatever it is given for a message.
std::vector<WireField> split_fields(std::string_view bytes) {
  std::vector<WireField> fields;
  while (!bytes.empty()) {
    const std::string_view start = bytes;
    const uint64_t key = take_varint(bytes);
    const uint64_t wire = key & 7;
    const uint64_t value = wire == 0 || wire == 2 ? take_varint(bytes) : 0;
    const std::string_view payload = bytes.substr(0, wire == 2 ? value : wire == 5 ? 4 : 0);
    bytes.remove_prefix(payload.size());
    fields.push_back({std::clamp<uint64_t>(key >> 3, 1, 31),
                      start.substr(0, start.size() - bytes.size()),
                      wire == 2 ? std::optional(payload) : std::nullopt});
  }
  return fields;
}

class OnnxMutator {
 public:
  enum class Place { kModel, kGraph, kNode, kOther };

  explicit OnnxMutator(Random& random) : random_(random) {}

  std::string message(std::string_view bytes, Place place) {
    if (bytes.empty() || (place != Place::kModel && one_in(5)))
      return std::string(bytes) + addition(place);
    // Longer fields are chosen more often.
    const char* const chosen = bytes.data() + random_() % bytes.size();
    std::string result;
    for (const WireField& each : split_fields(bytes)) {
      const bool is_chosen =
          each.whole.data() <= chosen && chosen < each.whole.data() + each.whole.size();
      result += is_chosen ? changed(each, place) : std::string(each.whole);
    }
    return result;
  }

 private:
  std::string changed(const WireField& old, Place place) {
    if (place != Place::kModel && one_in(10))
      return one_in(2) ? "" : std::string(old.whole).append(old.whole);
    if (!old.payload) return proto::number(old.number, integer());
    const auto is = [&](Place owner, uint64_t number) {
      return place == owner && old.number == number;
    };
    if (is(Place::kGraph, field::graph::kInitialiser) && !one_in(4)) {
      for (const WireField& each : split_fields(*old.payload)) {
        if (each.number == field::tensor::kName)
          return value_named(std::string(each.payload.value_or("")));
      }
    }
    if (is(Place::kModel, field::model::kOpset))
      return proto::bytes(old.number, proto::number(field::opset::kVersion, random_() % 26));
    if (is(Place::kNode, field::node::kOperator)) return proto::bytes(old.number, operator_name());
    if (old.payload->size() < 2) return proto::bytes(old.number, name());
    const Place inner = is(Place::kModel, field::model::kGraph)  ? Place::kGraph
                        : is(Place::kGraph, field::graph::kNode) ? Place::kNode
                                                                 : Place::kOther;
    return proto::bytes(old.number, message(*old.payload, inner));
  }

  std::string addition(Place place) {
    if (place == Place::kOther) return proto::number(1 + random_() % 21, integer());
    if (place == Place::kNode) {
      if (!one_in(4)) return attribute();
      return proto::bytes(one_in(3) ? field::node::kOutput : field::node::kInput, name());
    }
    if (one_in(2)) return value_named(name());
    const std::string result = name();
    return proto::node(operator_name(), list<std::string>([&] { return name(); }), {result}) +
           proto::output(result);
  }

  /// A constant, or an input whose sizes may be huge or unknown.
  std::string value_named(const std::string& label) {
    static constexpr std::array kTypes = {DType::kFloat32, DType::kFloat32, DType::kFloat32,
                                          DType::kInt64,   DType::kInt64,   DType::kInt64,
                                          DType::kInt32,   DType::kInt8,    DType::kUInt8,
                                          DType::kUInt64,  DType::kFloat64, DType::kBool};
    const DType dtype = pick(kTypes);
    if (one_in(4)) {
      const Dims dims = list<Dim>([&] { return one_in(3) ? Dim::symbol(name()) : integer(); });
      return proto::input(label,
                          one_in(8) ? TensorInfo::of_unknown_rank(dtype) : TensorInfo(dtype, dims));
    }
    const Shape shape = one_in(3) ? Shape{static_cast<int64_t>(random_() % 9)}
                                  : list<int64_t>([&] { return random_() % 4; });
    Ints integers(element_count(shape));
    std::vector<float> reals(integers.size());
    for (int64_t& each : integers) each = integer();
    for (float& each : reals) each = real();
    return proto::initialiser(
        label, (is_floating(dtype) ? Tensor::from(shape, reals) : Tensor::from(shape, integers))
                   .cast(dtype));
  }

  std::string attribute() {
    static const Strings names = words_in(kAttributeNames);
    static const Strings words = words_in(kAttributeWords);
    const Attribute value = one_in(2)   ? Attribute(integer())
                            : one_in(2) ? Attribute(list<int64_t>([&] { return integer(); }))
                            : one_in(3) ? Attribute(real())
                                        : Attribute(pick(words));
    return proto::attribute(pick(names), value);
  }

  int64_t integer() {
    static constexpr auto kEdges =
        std::to_array<int64_t>({INT64_MIN, INT64_MIN + 1, INT32_MIN, 64, 1 << 24, INT32_MAX,
                                int64_t{1} << 32, int64_t{1} << 47, int64_t{1} << 62, INT64_MAX});
    return one_in(6) ? pick(kEdges) : static_cast<int64_t>(random_() % 7) - 2;
  }

  float real() {
    using Limits = std::numeric_limits<float>;
    static constexpr std::array kEdges = {Limits::quiet_NaN(), Limits::infinity(), Limits::lowest(),
                                          Limits::max(), Limits::min()};
    return one_in(8) ? pick(kEdges) : static_cast<float>(integer()) / 2;
  }

  /// Few, so that they meet.
  std::string name() { return one_in(10) ? "" : std::string(1, "abcdxyz"[random_() % 7]); }

  std::string operator_name() {
    static const Strings names = onnx_operators();
    return pick(names);
  }

  template <class Item, class Make>
  std::vector<Item> list(const Make& make) {
    std::vector<Item> items(random_() % 5);
    for (Item& item : items) item = make();
    return items;
  }

  template <class Choices>
  typename Choices::value_type pick(const Choices& choices) {
    return choices[random_() % choices.size()];
  }

  bool one_in(unsigned count) { return random_() % count == 0; }

  Random& random_;
};

}  // namespace

std::string mutate_onnx(std::string_view file, Random& random) {
  return OnnxMutator(random).message(file, OnnxMutator::Place::kModel);
}

}  // namespace tapetum::fuzz

#include "toolchain/graph_inputs.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "models/common/made_up.h"

namespace tapetum {
namespace {

using Sizes = std::map<std::string, int64_t>;

std::string list_ports(const std::vector<Port>& ports) {
  std::vector<std::string> items;
  items.reserve(ports.size());
  for (const auto& [name, info] : ports) items.push_back(quote(name) + " " + describe(info));
  return items.empty() ? "no inputs" : join(items);
}

bool holds_rows(const std::vector<Tensor>& arrays, const std::vector<Port>& ports) {
  bool fixed_at_one = false;
  for (size_t i = 0; i < arrays.size(); ++i) {
    if (arrays[i].rank() == 0 || ports[i].info.rank() == 0) return false;
    if (arrays[i].dim(0) < 2 || arrays[i].dim(0) != arrays[0].dim(0)) return false;
    fixed_at_one = fixed_at_one || ports[i].info.dim(0) == 1;
  }
  return fixed_at_one;
}

Sizes read_sizes(const std::string& file) {
  Sizes sizes;
  if (file.empty()) return sizes;
  const Json document = read_json_file(file);
  if (!document.is_object()) {
    fail<InputError>(R"({} must hold sizes by name, as in {{"height": 224}})", quote(file));
  }
  for (const auto& [name, size] : document.items()) {
    if (!size.is_number_unsigned() || size.get<uint64_t>() > INT32_MAX) {
      fail<InputError>("{}: {} must be a whole number of 0 or more", quote(file), quote(name));
    }
    sizes[name] = size.get<int64_t>();
  }
  return sizes;
}

void apply_batch_size(const std::vector<Port>& ports, std::optional<int> batch, Sizes& sizes) {
  bool is_free = false;
  for (const Port& port : ports) {
    if (port.info.rank() == 0 || port.info.dim(0).is_number()) continue;
    is_free = true;
    int64_t& size = sizes.try_emplace(port.info.dim(0).text(), 1).first->second;
    if (batch) size = *batch;
  }
  if (!batch) return;
  if (*batch < 1) fail<InputError>("the batch size must be 1 or more, not {}", *batch);
  const bool as_fixed =
      !ports.empty() && ports[0].info.rank() > 0 && ports[0].info.dim(0) == *batch;
  if (!is_free && !as_fixed && *batch != 1) {
    fail<InputError>("the graph fixes its batch size; leave out --batch-size {}", *batch);
  }
}

std::vector<Shape> choose_shapes(const std::vector<Port>& ports, const InputOptions& options,
                                 const Observer& observer) {
  Sizes sizes = read_sizes(options.shape_config);
  apply_batch_size(ports, options.batch_size, sizes);
  std::vector<Shape> shapes;
  std::vector<std::string> guessed;
  for (const Port& port : ports) {
    if (!port.info.has_rank) {
      fail<InputError>("the graph gives no shape for {}; give --input-data", quote(port.name));
    }
    Shape& shape = shapes.emplace_back();
    for (const Dim& dim : port.info.shape) {
      if (!dim.is_number() && sizes.try_emplace(dim.text(), 1).second)
        guessed.push_back(quote(dim.text()));
      shape.push_back(dim.is_number() ? dim.number() : sizes.at(dim.text()));
    }
    if (static_cast<uint64_t>(element_count(shape)) > usable_memory_bytes() / sizeof(double)) {
      fail<InputError>("input {} would be {}, which is too large for this machine's memory",
                       quote(port.name), to_string(shape));
    }
  }
  if (!guessed.empty()) {
    observer.warn(
        fmt::format("taking 1 for {}; --shape-config FILE.json sets sizes by name", join(guessed)));
  }
  return shapes;
}

}  // namespace

std::vector<Tensor> match_inputs(std::vector<NamedTensor> arrays, const std::vector<Port>& ports,
                                 const std::string& file) {
  if (arrays.size() == 1 && arrays[0].name.empty()) {
    if (ports.size() == 1) return {arrays[0].tensor};
    fail<InputError>("{} is one array, and the model takes {}; save them by name with numpy.savez",
                     quote(file), list_ports(ports));
  }
  std::vector<Tensor> inputs;
  std::vector<std::string> missing;
  for (const Port& port : ports) {
    const auto found = std::ranges::find(arrays, port.name, &NamedTensor::name);
    if (found == arrays.end()) {
      missing.push_back(quote(port.name));
    } else {
      inputs.push_back(found->tensor);
      arrays.erase(found);
    }
  }
  if (missing.empty() && arrays.empty()) return inputs;
  if (file.empty()) fail<InputError>("give --input-data; the model takes {}", list_ports(ports));
  std::vector<std::string> extra;
  extra.reserve(arrays.size());
  for (const NamedTensor& array : arrays) extra.push_back(quote(array.name));
  std::vector<std::string> faults;
  if (!missing.empty()) faults.push_back("lacks " + join(missing));
  if (!extra.empty()) faults.push_back("has " + join(extra) + " to spare");
  fail<InputError>("{} {}; the model takes {}", quote(file), join(faults, " and "),
                   list_ports(ports));
}

InputSource::InputSource(std::vector<Port> ports, const InputOptions& options,
                         const Observer& observer)
    : ports_(std::move(ports)) {
  if (options.input_data.empty()) {
    shapes_ = choose_shapes(ports_, options, observer);
    return;
  }
  if (options.batch_size || !options.shape_config.empty()) {
    observer.warn("--input-data sets the sizes, so --batch-size and --shape-config are ignored");
  }
  arrays_ = match_inputs(read_arrays(options.input_data), ports_, options.input_data);
  for (size_t i = 0; i < arrays_.size(); ++i) {
    const DType dtype = ports_[i].info.dtype;
    // NumPy's default widths are rarely the graph's, and an fp16 graph is fed float32 here.
    if (is_floating(arrays_[i].dtype()) == is_floating(dtype)) arrays_[i] = arrays_[i].cast(dtype);
  }
  by_rows_ = holds_rows(arrays_, ports_);
}

std::optional<int64_t> InputSource::count() const {
  if (!shapes_.empty()) return std::nullopt;
  return by_rows_ ? arrays_.front().dim(0) : 1;
}

std::vector<Tensor> InputSource::sample(int64_t index, int seed) const {
  std::vector<Tensor> inputs;
  inputs.reserve(arrays_.size());
  for (const Tensor& array : arrays_)
    inputs.push_back(by_rows_ ? array.rows(index, index + 1) : array);
  for (size_t i = 0; i < shapes_.size(); ++i) {
    const DType dtype = ports_[i].info.dtype;
    const std::string key = fmt::format("{} {} {}", ports_[i].name, seed, index);
    // Truncating an even spread from 0 to 2 tosses a coin.
    const Tensor numbers = is_floating(dtype)
                               ? made_up_tensor(key, shapes_[i])
                               : made_up_tensor(key, shapes_[i], 1).cast(DType::kInt8);
    inputs.push_back(numbers.cast(dtype));
  }
  return inputs;
}

}  // namespace tapetum

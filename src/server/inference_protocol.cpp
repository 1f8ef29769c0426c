#include "server/inference_protocol.h"

#include <algorithm>

#include "base/limits.h"
#include "base/number_text.h"
#include "base/text.h"
#include "base/version.h"
#include "models/common/request_fields.h"
#include "server/openapi.h"
#include "server/wire_arrays.h"

namespace tapetum::server {
namespace {

struct WantedOutput {
  ArraySpec spec;
  bool binary;
};

/// What a request says of the form of its response.
struct Order {
  Json id;
  std::vector<WantedOutput> outputs;
};

const ArraySpec& spec_named(const std::vector<ArraySpec>& specs, const Json& name) {
  std::vector<std::string> names;
  for (const ArraySpec& spec : specs) {
    if (name == spec.name) return spec;
    names.push_back(spec.name);
  }
  fail<InputError>("unknown name {}; the model has {}", quote(name.get<std::string>()),
                   join(names));
}

/// Removes one of the protocol's own parameters from the object's, and gives its value or null.
Json take_parameter(Json& object, const std::string& name) {
  Json& parameters = object["parameters"];
  if (parameters.is_null()) parameters = Json::object();
  Json value = std::move(parameters[name]);
  parameters.erase(name);
  return value;
}

bool take_flag(Json& object, const std::string& name, bool fallback) {
  const Json value = take_parameter(object, name);
  if (!value.is_null() && !value.is_boolean()) fail<InputError>("{} must be true or false", name);
  return value.is_null() ? fallback : value.get<bool>();
}

Shape read_shape(const Json& sizes, const ArraySpec& spec) {
  Shape shape;
  for (const Json& size : sizes) {
    const bool fits = shape.size() < spec.shape.size() && size.is_number_unsigned() &&
                      (spec.shape[shape.size()] < 0 || size == spec.shape[shape.size()]);
    if (fits) shape.push_back(std::min<uint64_t>(size.get<uint64_t>(), INT64_MAX));
  }
  if (shape.size() != sizes.size() || shape.size() != spec.shape.size()) {
    fail<InputError>("shape must be {}, where -1 is any size, not {}", to_string(spec.shape),
                     quote(dump_json(sizes)));
  }
  return shape;
}

/// Takes its bytes, if it has any, from the front of `binary`.
Array read_input(Json& input, const ArraySpec& spec, std::string_view& binary) {
  if (const auto datatype = input["datatype"].get<std::string>(); datatype != datatype_of(spec)) {
    fail<InputError>("datatype must be {}, not {}", datatype_of(spec), quote(datatype));
  }
  const Shape shape = read_shape(input["shape"], spec);
  const Json size = take_parameter(input, "binary_data_size");
  if (size.is_null() != input.contains("data")) {
    fail<InputError>("it needs either data or the parameter binary_data_size");
  }
  if (size.is_null()) return array_from_json(input["data"], shape, spec);
  if (!size.is_number_unsigned() || size.get<uint64_t>() > binary.size()) {
    fail<InputError>(
        "binary_data_size must count some of the {} bytes that are left after the JSON",
        binary.size());
  }
  const std::string_view bytes = binary.substr(0, size.get<uint64_t>());
  binary.remove_prefix(bytes.size());
  return array_from_bytes(bytes, shape, spec);
}

/// Checks each member of the request's list of inputs or outputs, and names it in any refusal.
template <class Take>
void for_each_named(Json& list, std::string_view kind, const Json& schema,
                    const std::vector<ArraySpec>& specs, const Take& take) {
  std::vector<std::string> seen;
  for (Json& item : list) {
    std::string name = std::to_string(seen.size() + 1);
    try {
      if (!item.is_object()) fail<InputError>("it must be an object");
      settle_fields(item, schema);
      const ArraySpec& spec = spec_named(specs, item["name"]);
      name = spec.name;
      if (std::count(seen.begin(), seen.end(), name) > 0) fail<InputError>("it is named twice");
      seen.push_back(name);
      take(item, spec);
    } catch (const InputError& error) {
      fail<InputError>("{} {}: {}", kind, name, error.what());
    }
  }
}

size_t json_length(const Request& request) {
  const std::string_view header = request.header("inference-header-content-length");
  if (header.empty()) return request.body.size();
  const auto length = parse_exactly<size_t>(header);
  if (!length || *length > request.body.size()) {
    fail<InputError>(
        "Inference-Header-Content-Length must count some of the body's {} bytes, not {}",
        request.body.size(), quote(header));
  }
  return *length;
}

Order read_order(Json& request, const std::vector<ArraySpec>& specs) {
  Order order = {std::move(request["id"]), {}};
  const bool binary = take_flag(request, "binary_data_output", false);
  for_each_named(request["outputs"], "output", api_schema("InferOutputRequest"), specs,
                 [&](Json& output, const ArraySpec& spec) {
                   order.outputs.push_back({spec, take_flag(output, "binary_data", binary)});
                 });
  if (!order.outputs.empty()) return order;
  for (const ArraySpec& spec : specs) order.outputs.push_back({spec, binary});
  return order;
}

Json describe_array(const ArraySpec& spec, const Shape& shape) {
  return {{"name", spec.name}, {"datatype", datatype_of(spec)}, {"shape", shape}};
}

Response infer_response(const std::string& model, const Order& order, const Call& call) {
  Json reply = {{"model_name", model}, {"model_version", kModelVersion}};
  if (!order.id.is_null()) reply["id"] = order.id;
  std::string bytes;
  for (const auto& [spec, binary] : order.outputs) {
    const Array array = call.output(spec.name);
    Json output = describe_array(spec, shape_of(array));
    if (binary) {
      const size_t before = bytes.size();
      append_bytes(array, bytes);
      output["parameters"]["binary_data_size"] = bytes.size() - before;
    } else if (element_count(shape_of(array)) <= kMostTensorValuesInReply) {
      output["data"] = array_to_json(array, spec);
    } else {
      fail<InputError>(
          "output {} has shape {}, and JSON is for {} values; ask for it as binary_data", spec.name,
          to_string(shape_of(array)), kMostTensorValuesInReply);
    }
    reply["outputs"].push_back(std::move(output));
  }
  Response response = json_response(reply);
  if (std::any_of(order.outputs.begin(), order.outputs.end(),
                  [](const WantedOutput& output) { return output.binary; })) {
    response.headers["Content-Type"] = "application/octet-stream";
    response.headers["Inference-Header-Content-Length"] = std::to_string(response.body.size());
    response.body += bytes;
  }
  return response;
}

}  // namespace

void answer_server_metadata(Exchange& exchange) {
  exchange.response = json_response({{"name", "tapetum"},
                                     {"version", version()},
                                     {"extensions", Json::array({"binary_tensor_data"})}});
}

void answer_model_metadata(Exchange& exchange) {
  Json metadata = {{"name", exchange.model->name},
                   {"versions", Json::array({kModelVersion})},
                   {"platform", "tapetum"}};
  for (const ArraySpec& spec : exchange.service().inputs()) {
    metadata["inputs"].push_back(describe_array(spec, spec.shape));
  }
  for (const ArraySpec& spec : exchange.service().outputs()) {
    metadata["outputs"].push_back(describe_array(spec, spec.shape));
  }
  exchange.response = json_response(metadata);
}

void answer_infer(Exchange& exchange) {
  Service& service = exchange.service();
  const std::string_view body = exchange.request.body;
  const size_t length = json_length(exchange.request);
  Json request = BodyParser().parse(body.substr(0, length));
  settle_fields(request, api_schema("InferRequest"));

  Arrays inputs;
  std::string_view binary = body.substr(length);
  for_each_named(request["inputs"], "input", api_schema("InferInput"), service.inputs(),
                 [&](Json& input, const ArraySpec& spec) {
                   inputs.emplace(spec.name, read_input(input, spec, binary));
                 });
  if (!binary.empty()) {
    fail<InputError>("{} bytes at the end belong to no input's binary_data_size", binary.size());
  }
  Order order = read_order(request, service.outputs());
  exchange.follow(service.begin(std::move(inputs), std::move(request["parameters"])),
                  [&name = exchange.model->name, order = std::move(order)](const Call& call) {
                    return infer_response(name, order, call);
                  });
}

}  // namespace tapetum::server

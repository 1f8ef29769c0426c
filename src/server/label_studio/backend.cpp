#include "server/label_studio/backend.h"

#include <algorithm>

#include "base/text.h"
#include "hub/etag.h"
#include "media/brush.h"
#include "media/rle.h"
#include "server/label_studio/images.h"
#include "server/label_studio/label_config.h"

namespace tapetum::server::label_studio {
namespace {

/// What the labeller has drawn for one object, on which task's image.
struct Drawing {
  BrushTool tool;
  std::string image_url;
  Json prompt = Json::object();
  Json labels = Json::array();
};

Json read_object(const Exchange& exchange) {
  Json body = BodyParser().parse(exchange.request.body);
  if (!body.is_object()) fail<InputError>("the body must be a JSON object");
  return body;
}

/// Null if absent. Label Studio adds fields as it grows, so unknown ones are let be.
const Json& member(const Json& object, const std::string& name) {
  static const Json absent;
  return object.contains(name) ? object.at(name) : absent;
}

const Json& required(const Json& object, const std::string& name, std::string_view type) {
  const Json& value = member(object, name);
  if (value.type_name() != type) fail<InputError>("{} must be a JSON {}", quote(name), type);
  return value;
}

double number_in(const Json& object, const std::string& name) {
  return required(object, name, "number").get<double>();
}

std::string model_version(const Service& service) {
  const Json info = service.info();
  const Json& revision = info.at("revision");
  const auto name = info.at("model").get<std::string>();
  return revision.is_null() ? name : name + "@" + revision.get<std::string>().substr(0, 7);
}

/// Places are percentages of the image.
void add_region(const Json& region, Drawing& drawing) {
  const auto type = required(region, "type", "string").get<std::string>();
  const Json& value = required(region, "value", "object");
  for (const Json* labels : {&member(value, type), &member(value, "labels")}) {
    if (labels->is_array() && !labels->empty() && drawing.labels.empty()) drawing.labels = *labels;
  }
  const bool is_point = type.starts_with("keypoint");
  if (!is_point && !type.starts_with("rectangle")) return;
  const double width = number_in(region, "original_width");
  const double height = number_in(region, "original_height");
  const double x = number_in(value, "x") * width / 100;
  const double y = number_in(value, "y") * height / 100;
  if (is_point) {
    // A click on the very edge is at 100%.
    drawing.prompt["points"].push_back({std::min(x, width - 1), std::min(y, height - 1)});
    drawing.prompt["labels"].push_back(member(region, "is_positive") == false ? 0 : 1);
  } else {
    drawing.prompt["box"] = {x, y, x + number_in(value, "width") * width / 100,
                             y + number_in(value, "height") * height / 100};
  }
}

Json brush_region(const Drawing& drawing, const Json& reply, const Json& instance) {
  const Size size = {reply.at("width").get<int>(), reply.at("height").get<int>()};
  const Mask mask =
      decode_rle(instance.at("mask_rle").at("counts").get<std::vector<uint32_t>>(), size);
  return {
      {"id", sha256_of_text(dump_json(drawing.prompt)).substr(0, 10)},
      {"type", "brushlabels"},
      {"from_name", drawing.tool.name},
      {"to_name", drawing.tool.image_name},
      {"original_width", size.width},
      {"original_height", size.height},
      {"image_rotation", 0},
      {"score", instance.at("score")},
      {"readonly", false},
      {"value", {{"format", "rle"}, {"rle", encode_brush(mask)}, {"brushlabels", drawing.labels}}}};
}

/// The image that was at a URL. Its file may be replaced, so this is not trusted for long.
struct Fetched {
  static constexpr double kFreshMs = 60'000;

  std::string image_id;
  Stopwatch age;
};

ServiceCache::Key url_key(const Exchange& exchange, const std::string& url) {
  return {exchange.model, sha256_of_text(url)};
}

/// `request` so far holds `image` or `image_id`.
void segment(Exchange& exchange, const Drawing& drawing, Json request) {
  Service& service = exchange.service();
  request["prompts"].push_back(drawing.prompt);
  request["mask_format"] = "rle";
  const auto respond = [&exchange, drawing,
                        has_file = request.contains("image")](const Call& call) {
    const Json reply = call.reply();
    if (has_file) {
      const Fetched fetched = {reply.at("image_id").get<std::string>()};
      exchange.site.cache->keep(url_key(exchange, drawing.image_url),
                                std::make_shared<Fetched>(fetched), fetched.image_id.size());
    }
    Json prediction = {{"model_version", model_version(exchange.service())},
                       {"result", Json::array()}};
    for (const Json& instance : reply.at("results").at(0).at("instances")) {
      prediction["result"].push_back(brush_region(drawing, reply, instance));
      if (!prediction.contains("score")) prediction["score"] = instance.at("score");
    }
    return json_response({{"results", Json::array({std::move(prediction)})}});
  };
  exchange.follow(service.begin(service.operations().front(), std::move(request)), respond);
}

void segment_at_url(Exchange& exchange, const Drawing& drawing) {
  if (drawing.image_url.starts_with("data:")) {
    return segment(exchange, drawing, {{"image", drawing.image_url}});
  }
  const std::string url = address_of_image(drawing.image_url, exchange.site.settings);
  const auto known = exchange.site.cache->peek<Fetched>(url_key(exchange, drawing.image_url));
  if (known && known->age.elapsed_ms() < Fetched::kFreshMs) {
    try {
      return segment(exchange, drawing, {{"image_id", known->image_id}});
    } catch (const NotKept&) {
      // The embedding has left the cache.
    }
  }
  const auto fetch = [&exchange, drawing, url](const Cancellation* cancellation) {
    const std::string file = fetch_image(url, exchange.site.settings, cancellation);
    segment(exchange, drawing, {{"image", Json::binary({file.begin(), file.end()})}});
  };
  exchange.job.stages.push_back({"fetch", Pace::kFetch, fetch});
}

}  // namespace

void answer_setup(Exchange& exchange) {
  read_object(exchange);
  exchange.response = json_response({{"model_version", model_version(exchange.service())}});
}

void answer_event(Exchange& exchange) {
  read_object(exchange);
  exchange.response = json_response(Json::object());
}

void answer_predict(Exchange& exchange) {
  const Json body = read_object(exchange);
  const Json& tasks = required(body, "tasks", "array");
  for (const Json& task : tasks) {
    if (!task.is_object()) fail<InputError>("each of tasks must be an object");
  }
  if (!member(body, "params").is_null()) required(body, "params", "object");
  if (body.contains("label_config")) required(body, "label_config", "string");

  Drawing drawing;
  const Json& context = member(member(body, "params"), "context");
  if (!member(context, "result").is_null()) {
    for (const Json& region : required(context, "result", "array")) add_region(region, drawing);
  }
  if (drawing.prompt.empty()) {
    // Label Studio also asks when a task is opened, before anyone has clicked.
    exchange.response = json_response({{"results", Json::array()}});
    return;
  }
  if (tasks.size() != 1) fail<InputError>("tasks must hold the one task that was clicked on");
  drawing.tool = find_brush_tool(required(body, "label_config", "string").get<std::string>());
  drawing.image_url =
      required(required(tasks[0], "data", "object"), drawing.tool.image_field, "string");
  segment_at_url(exchange, drawing);
}

}  // namespace tapetum::server::label_studio

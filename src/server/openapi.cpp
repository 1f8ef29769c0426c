#include "server/openapi.h"

#include "base/version.h"
#include "models/common/request_fields.h"
#include "server/embedded.h"

namespace tapetum::server {
namespace {

const Json& api_outline() {
  static const Json outline =
      parse_json(embedded_file("src/server/openapi.json").value(), "openapi.json");
  return outline;
}

/// Files are parts of their own, and whatever is not a string is JSON text.
Json multipart_content(Json schema) {
  schema.erase("examples");
  Json encoding = Json::object();
  for (const auto& member : schema["properties"].items()) {
    Json& property = member.value();
    if (property.contains("contentEncoding")) {
      property.erase("contentEncoding");
      property["type"] = "string";
      property["format"] = "binary";
    } else if (!allows_type(property, "string")) {
      encoding[member.key()]["contentType"] = "application/json";
    }
  }
  return {{"schema", std::move(schema)}, {"encoding", std::move(encoding)}};
}

Json describe_operation(Json path, const ServiceOperation& operation) {
  Json& post = path["post"];
  post["operationId"] = operation.name;
  post["summary"] = operation.summary;
  Json& content = post["requestBody"]["content"];
  content["application/json"]["schema"] = operation.request;
  content["multipart/form-data"] = multipart_content(operation.request);
  post["responses"]["200"]["content"]["application/json"]["schema"] = operation.reply;
  return path;
}

/// The paths that stand under /models/NAME, and at the root for the first model.
Json paths_of_model(const Service& service, const Json& shared) {
  Json paths;
  for (const ServiceOperation& operation : service.operations()) {
    paths["/" + operation.name] = describe_operation(shared.at("/{operation}"), operation);
  }
  paths.update(shared);
  paths.erase("/{operation}");
  return paths;
}

}  // namespace

const Json& api_schema(const std::string& name) {
  return api_outline().at("components").at("schemas").at(name);
}

void answer_openapi(Exchange& exchange) {
  const Site& site = exchange.site;
  Json api = api_outline();
  const Json shared = std::move(api["x-paths-of-each-model"]);
  api.erase("x-paths-of-each-model");
  api["info"]["version"] = version();
  if (!site.settings.api_key.empty()) api["security"][0]["bearer"] = Json::array();

  Json paths = paths_of_model(*site.models.front().service, shared);
  paths.update(api["paths"]);
  for (const ServedModel& model : site.models) {
    api["components"]["parameters"]["Model"]["schema"]["enum"].push_back(model.name);
    Json own = paths_of_model(*model.service, shared);
    for (const auto& path : own.items()) {
      for (Json& method : path.value()) {
        method["operationId"] = model.name + "." + method["operationId"].get<std::string>();
      }
      paths["/models/" + model.name + path.key()] = path.value();
    }
  }
  api["paths"] = std::move(paths);
  exchange.response = json_response(api);
}

}  // namespace tapetum::server

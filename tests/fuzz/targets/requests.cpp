#include "base/text.h"
#include "fuzz/echo_service.h"
#include "fuzz/target.h"
#include "server/access.h"
#include "server/label_studio/images.h"
#include "server/routes.h"

namespace tapetum::fuzz::requests {
namespace {

/// "METHOD TARGET", a line for each header, a blank line and the body. HTTP's own framing is
/// Beast's to parse.
server::Request request_in(std::string_view text) {
  const auto take = [&](char end) {
    const std::string_view part = text.substr(0, text.find(end));
    text.remove_prefix(std::min(part.size() + 1, text.size()));
    return std::string(part);
  };
  server::Request request{take(' '), take('\n')};
  while (!text.empty() && text[0] != '\n') {
    const std::string name = take(':');
    request.headers[name] = take('\n');
  }
  take('\n');
  request.body = text;
  return request;
}

/// It has no address for Label Studio, so no request can make it fetch.
server::Site& site() {
  static server::Site loaded({.cors_origins = {"https://app.test"}, .api_key = "key"});
  if (!loaded.loaded.exchange(true))
    loaded.models.push_back({"m", std::make_unique<EchoService>()});
  return loaded;
}

/// The handler's steps, on this thread.
void answer(server::Exchange& exchange) {
  static const server::Access access(site().settings);
  const server::Request& request = exchange.request;
  const server::Route* route = find_route(exchange);
  access.add_cors_headers(request, exchange.response);
  access.check_host(request);
  access.check_origin(request);
  if (request.headers.contains("authorization")) access.check_key(request);
  if (request.headers.contains("image")) {
    server::label_studio::address_of_image(request.headers.at("image"),
                                           {.label_studio_url = "http://labels.test"});
  }
  check_route(exchange, route);
  route->answer(exchange);
  for (auto& stages = exchange.job.stages; !stages.empty(); stages.pop_front())
    stages.front().run(nullptr);
}

bool read(std::string_view bytes) {
  server::Exchange exchange{site(), request_in(bytes)};
  try {
    answer(exchange);
    return true;
  } catch (const Error& error) {
    if (server::refusal_for(std::current_exception()).status >= 500) throw;
    expect_printable(error.what());
    return false;
  }
}

std::string form_part(const std::string& name, const std::string& content) {
  return "--b\r\nContent-Disposition: form-data; name=" + name + "\r\n\r\n" + content + "\r\n";
}

Strings seeds() {
  const std::string binary_head = R"({"id":"7","parameters":{"binary_data_output":true},"inputs":[
{"name":"image","datatype":"BYTES","shape":[1],"parameters":{"binary_data_size":6}},
{"name":"boxes","datatype":"FP32","shape":[1,4],"parameters":{"binary_data_size":16}}],
"outputs":[{"name":"image"},{"name":"boxes","parameters":{"binary_data":false}}]})";
  return {"GET /models/m/info?a\nhost:localhost:80\norigin:https://app.test\n\n",
          "GET /v2/models/%6d/versions/1\nauthorization:Basic OmtleQ==\nimage:/data/upload/a\n\n",
          std::string("POST /predict\n\n") +
              R"({"image":"data:;base64,aGk=","mask_format":"rle","count":2,"prompts":["cat",
{"points":[[1,2]],"labels":[1],"box":[0,0,3,4],"mask_input":[[0.5]]},
{"text":"a","example_boxes":[[0,0,1,1]],"example_labels":[1],"threshold":0.5}]})",
          "POST /predict\ncontent-type:multipart/form-data; boundary=\"b\"\n\n" +
              form_part("image; filename=a", "hi") + form_part("prompts", R"(["cat"])") +
              form_part("clouds.0.fmt", "pcd") + "--b--",
          std::string("POST /v2/models/m/infer\n\n") +
              R"({"inputs":[{"name":"points","datatype":"FP32","shape":[1,1,2],"data":[[[0.1,2]]]},
{"name":"labels","datatype":"INT32","shape":[1,1],"data":[1]},
{"name":"text","datatype":"BYTES","shape":[1],"data":["cat"]}]})",
          fmt::format(
              "POST /v2/models/m/infer\ninference-header-content-length:{}\n\n{}{}AAAAAAAABBBBBBBB",
              binary_head.size(), binary_head, std::string("\2\0\0\0hi", 6)),
          std::string("POST /label-studio/predict\n\n") +
              R"({"tasks":[{"data":{"i":"data:;base64,aGk="}}],
"label_config":"<!-- --><Image name='a' value='$i'/><BrushLabels name='b' toName='a'/>",
"params":{"context":{"result":[{"type":"keypointlabels","original_width":9,"original_height":9,
"is_positive":true,"value":{"x":1,"y":2,"width":3,"height":4,"keypointlabels":["c"]}}]}}})"};
}

const Registration registration(
    {"requests", read, seeds,
     words_in(R"(null true [] {} "" -1 0, 1e308 1e39 281474976710656 18446744073709551615 \u0000 )"
              R"("rectanglelabels" "parameters": "outputs": "mask_input" "pixels" "UINT8" )"
              "filename= %2e %00 [::1] Bearer /web/ /openapi.json /metrics /v1/models /ready "
              "/label-studio/setup \xff\xfe")});

}  // namespace
}  // namespace tapetum::fuzz::requests

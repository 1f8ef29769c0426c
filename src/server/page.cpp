#include "server/page.h"

#include <array>

#include "base/text.h"
#include "server/embedded.h"

namespace tapetum::server {
namespace {

/// Nothing inline and nothing from another host, so that no text can ever run as a script.
constexpr const char* kContentPolicy =
    "default-src 'self'; img-src 'self' data: blob:; object-src 'none'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'";

const char* media_type(std::string_view path) {
  constexpr auto kTypes = std::to_array<std::pair<std::string_view, const char*>>(
      {{".html", "text/html; charset=utf-8"},
       {".css", "text/css; charset=utf-8"},
       {".js", "text/javascript; charset=utf-8"},
       {".svg", "image/svg+xml"},
       {".png", "image/png"},
       {".jpg", "image/jpeg"}});
  for (const auto& [extension, type] : kTypes) {
    if (path.ends_with(extension)) return type;
  }
  return "application/octet-stream";
}

}  // namespace

void answer_page(Exchange& exchange) {
  const std::string_view asked = exchange.request.path();
  const std::string_view path = asked == "/" ? "web/index.html" : asked.substr(1);
  const auto file = embedded_file(path);
  if (!file) throw Refusal(404, "not_found", fmt::format("there is nothing at {}", quote(asked)));
  exchange.response = {200,
                       {{"Content-Type", media_type(path)},
                        {"Content-Security-Policy", kContentPolicy},
                        {"Cache-Control", "no-cache"},
                        {"Referrer-Policy", "no-referrer"}},
                       std::string(*file)};
}

}  // namespace tapetum::server

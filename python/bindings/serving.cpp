// The request handler, for tapetum.asgi. Its threads never touch Python: a reply is left in the
// exchange, and a descriptor tells the event loop.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <sys/eventfd.h>

#include <cerrno>
#include <iostream>
#include <mutex>

#include "base/descriptor.h"
#include "bindings/arrays.h"
#include "bindings/calls.h"
#include "bindings/module.h"
#include "cli/parser/command_line.h"
#include "cli/serve.h"

namespace tapetum::python {
namespace {

std::string copy_of_bytes(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

nb::bytes as_bytes(const std::string& text) { return nb::bytes(text.data(), text.size()); }

class HttpExchange {
 public:
  HttpExchange(const std::string& method, const nb::bytes& target, const nb::list& headers,
               const std::string& peer)
      : request{.method = method, .target = copy_of_bytes(target), .peer = peer} {
    if (!answered_) fail<Error>("cannot take the request: {}", system_reason(errno));
    for (const nb::handle header : headers) {
      std::string& value = request.headers[copy_of_bytes(nb::cast<nb::bytes>(header[0]))];
      value += (value.empty() ? "" : ", ") + copy_of_bytes(nb::cast<nb::bytes>(header[1]));
    }
  }

  void answer(server::Response response) {
    const std::lock_guard lock(mutex_);
    response_ = std::move(response);
    eventfd_write(answered_.get(), 1);
  }

  int fileno() const { return answered_.get(); }

  nb::tuple response() {
    const std::lock_guard lock(mutex_);
    nb::list headers;
    for (const auto& [name, value] : response_.headers) {
      headers.append(nb::make_tuple(as_bytes(name), as_bytes(value)));
    }
    return nb::make_tuple(response_.status, headers, as_bytes(response_.body));
  }

  /// Without its body.
  server::Request request;

 private:
  Descriptor answered_{eventfd(0, EFD_CLOEXEC)};
  std::mutex mutex_;
  server::Response response_;
};

/// The handler's threads may outlive every Python object, so they share only this.
struct HeldExchange {
  std::shared_ptr<HttpExchange> shared;
};

class HostedServer {
 public:
  explicit HostedServer(const std::vector<std::filesystem::path>& flags)
      : serving_(cli::parse_hosted_serve({flags.begin(), flags.end()}, console_), console_) {}

  void load() {
    without_gil([&](const Cancellation* cancellation) { serving_.handler().load(cancellation); });
  }

  void drain() {
    const nb::gil_scoped_release released;
    serving_.handler().begin_drain();
    serving_.handler().wait_until_idle();
  }

  /// Whether it is answered whatever the rest of its body, which is at least `size` bytes in all.
  bool refuses(const HeldExchange& held, uint64_t size) {
    const uint64_t limit = serving_.settings().most_body_bytes;
    if (size <= limit) return false;
    held.shared->answer(
        serving_.handler().refuse(held.shared->request, server::body_too_large(limit)));
    return true;
  }

  bool screens(const HeldExchange& held) {
    std::optional<server::Response> verdict = serving_.handler().screen(held.shared->request);
    if (verdict) held.shared->answer(std::move(*verdict));
    return verdict.has_value();
  }

  void handle(const HeldExchange& held, const nb::bytes& body) {
    server::Request whole = held.shared->request;
    whole.body = copy_of_bytes(body);
    const nb::gil_scoped_release released;
    serving_.handler().handle(std::move(whole),
                              [exchange = held.shared](server::Response response) {
                                exchange->answer(std::move(response));
                              });
  }

 private:
  cli::Console console_{{std::cout, std::cerr}};
  cli::Serving serving_;
};

}  // namespace

void bind_serving(nb::module_& module) {
  nb::class_<HeldExchange>(module, "Exchange")
      .def("__init__",
           [](HeldExchange* place, const std::string& method, const nb::bytes& target,
              const nb::list& headers, const std::string& peer) {
             new (place)
                 HeldExchange{std::make_shared<HttpExchange>(method, target, headers, peer)};
           })
      .def("fileno", [](const HeldExchange& held) { return held.shared->fileno(); })
      .def("cancel", [](const HeldExchange& held) { held.shared->request.cancellation->request(); })
      .def("response", [](const HeldExchange& held) { return held.shared->response(); });
  nb::class_<HostedServer>(module, "Server")
      .def(nb::init<const std::vector<std::filesystem::path>&>())
      .def("load", &HostedServer::load)
      .def("drain", &HostedServer::drain)
      .def("refuses", &HostedServer::refuses)
      .def("screens", &HostedServer::screens)
      .def("handle", &HostedServer::handle);
}

}  // namespace tapetum::python

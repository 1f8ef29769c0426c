#include "server/http/listener.h"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <thread>

#include "base/text.h"
#include "server/http/connection.h"

namespace tapetum::server {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;
using Tcp = asio::ip::tcp;

/// So many connections past the limit are accepted, to be told 503 or to ask after health. Any
/// more wait in the system's backlog.
constexpr size_t kSpareConnections = 64;

Tcp::endpoint endpoint_of(const Settings& settings) {
  error_code error;
  const auto address =
      asio::ip::make_address(settings.host == "localhost" ? "127.0.0.1" : settings.host, error);
  if (error) {
    fail<InputError>("--host {} must be an IP address, such as 127.0.0.1, or 0.0.0.0 for all",
                     quote(settings.host));
  }
  return {address, static_cast<uint16_t>(settings.port)};
}

}  // namespace

class Listener::Loop {
 public:
  Loop(const Settings& settings, Handler& handler)
      : board_{settings, handler, events_, [this] { accept(); }}, endpoint_(endpoint_of(settings)) {
    error_code error;
    acceptor_.open(endpoint_.protocol(), error);
    if (!error) acceptor_.set_option(Tcp::acceptor::reuse_address(true), error);
    if (!error) acceptor_.bind(endpoint_, error);
    if (!error) acceptor_.listen(Tcp::acceptor::max_listen_connections, error);
    if (!error) acceptor_.non_blocking(true, error);
    if (error) {
      fail<Error>("cannot listen on {} port {}: {}; try another --port or --host", settings.host,
                  settings.port, error.message());
    }
    endpoint_ = acceptor_.local_endpoint();
    accept();
    thread_ = std::thread([this] { run(); });
  }

  const Tcp::endpoint& endpoint() const { return endpoint_; }

  void drain() {
    if (!thread_.joinable()) return;
    board_.handler.begin_drain();
    asio::post(events_, [this] { stop_accepting(); });
    thread_.join();
    // A worker may still be returning from handing over its reply.
    board_.handler.wait_until_idle();
  }

 private:
  using Work = asio::executor_work_guard<asio::io_context::executor_type>;

  void run() {
    while (!events_.stopped()) {
      try {
        events_.run();
      } catch (const std::exception&) {
        // Memory or a socket failed one connection, which has closed. The others go on.
      }
    }
  }

  /// False if none was waiting, or the system has no descriptor for it.
  bool accept_one(error_code& error) {
    Tcp::socket socket(events_);
    acceptor_.accept(socket, error);
    if (!error) open_connection(board_, std::move(socket));
    return !error || error == asio::error::connection_aborted;
  }

  bool has_room() const {
    return board_.connections.size() < board_.settings.most_connections + kSpareConnections;
  }

  /// Does nothing without room; a closing connection calls it again.
  void accept() {
    if (accepting_ || board_.draining || !has_room()) return;
    accepting_ = true;
    acceptor_.async_wait(Tcp::acceptor::wait_read, [this](error_code error) {
      accepting_ = false;
      while (!board_.draining && has_room() && accept_one(error)) {
      }
      if (!error || error == asio::error::would_block || board_.draining) return accept();
      pause_.expires_after(std::chrono::milliseconds(100));
      pause_.async_wait([this](error_code /*cancelled*/) { accept(); });
    });
  }

  void stop_accepting() {
    drain_connections(board_);
    // Clients in the backlog believe that they are connected, and may have sent their requests.
    error_code error;
    while (accept_one(error)) {
    }
    acceptor_.close(error);
    work_.reset();
  }

  asio::io_context events_{1};
  Work work_{events_.get_executor()};
  Switchboard board_;
  Tcp::endpoint endpoint_;
  Tcp::acceptor acceptor_{events_};
  asio::steady_timer pause_{events_};
  bool accepting_ = false;
  std::thread thread_;
};

Listener::Listener(const Settings& settings, Handler& handler)
    : loop_(std::make_unique<Loop>(settings, handler)) {}

// NOLINTNEXTLINE(bugprone-exception-escape): a thread that cannot be stopped must end the process.
Listener::~Listener() { drain(); }

int Listener::port() const { return loop_->endpoint().port(); }

std::string Listener::url() const {
  const auto address = loop_->endpoint().address();
  const std::string host = address.to_string();
  return fmt::format("http://{}:{}", address.is_v6() ? "[" + host + "]" : host, port());
}

void Listener::drain() { loop_->drain(); }

}  // namespace tapetum::server

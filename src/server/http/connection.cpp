#include "server/http/connection.h"

#include <array>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <ctime>
#include <optional>

#include "base/limits.h"
#include "base/text.h"

namespace tapetum::server {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::system::error_code;
using Tcp = asio::ip::tcp;

/// All the bodies in hand, and the replies not yet sent, may take this many times the limit for
/// one.
constexpr uint64_t kMostHeldBodies = 16;
/// A body must average 16 kB/s, or a trickle could hold a connection for ever.
constexpr double kSlowestBytesPerMs = 16;
/// How long a connection that is about to end waits for bytes that may be on their way.
constexpr double kGraceMs = 1000;
constexpr double kLongestLingerMs = 10'000;

template <class Text>
std::string copy_of(const Text& text) {
  return {text.data(), text.size()};
}

std::string http_date() {
  const std::time_t now = std::time(nullptr);
  tm parts{};
  std::array<char, 40> text{};
  std::strftime(text.data(), text.size(), "%a, %d %b %Y %T GMT", gmtime_r(&now, &parts));
  return text.data();
}

std::string head_of(const Response& response, bool keep_alive) {
  std::string head =
      fmt::format("HTTP/1.1 {} {}\r\nDate: {}\r\nConnection: {}\r\n", response.status,
                  copy_of(http::obsolete_reason(http::int_to_status(response.status))), http_date(),
                  keep_alive ? "keep-alive" : "close");
  if (response.status != 204) head += fmt::format("Content-Length: {}\r\n", response.body.size());
  for (const auto& [name, value] : response.headers) head += fmt::format("{}: {}\r\n", name, value);
  return head + "\r\n";
}

Refusal malformed(std::string_view problem) {
  return {400, "bad_request", fmt::format("the request is not valid HTTP: {}", problem)};
}

Refusal too_busy() {
  return {503, "busy", "too many large requests are in hand; try again shortly"};
}

Refusal too_many_connections() {
  return {503, "too_many_connections", "too many connections; try again shortly"};
}

}  // namespace

/// One request at a time: head, body, the handler's work, reply. Its pending operations own it.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Switchboard& board, Tcp::socket socket)
      : board_(board),
        socket_(std::move(socket)),
        timer_(board.events),
        surplus_(!board.draining &&
                 std::ssize(board.connections) >= board.settings.most_connections) {
    error_code gone;
    peer_ = socket_.remote_endpoint(gone).address().to_string();
    socket_.set_option(Tcp::no_delay(true), gone);
    socket_.non_blocking(true, gone);
    board_.connections.insert(this);
  }

  ~Connection() {
    hold(0);
    board_.connections.erase(this);
    board_.on_closed();
  }

  void await_request() {
    parser_.emplace();
    parser_->header_limit(kLongestHttpHead);
    parser_->body_limit(board_.settings.most_body_bytes);
    request_ = {.peer = peer_};
    enter(Phase::kIdle);
    parse();
  }

  void shorten_idling() {
    if (phase_ == Phase::kIdle) start_timer();
  }

 private:
  enum class Phase { kIdle, kHead, kBody, kWorking, kReplying, kLingering };
  using Work = asio::executor_work_guard<asio::io_context::executor_type>;

  void enter(Phase phase) {
    phase_ = phase;
    phase_time_ = {};
    phase_bytes_ = 0;
  }

  /// How long the next read or write may take.
  double patience_ms() const {
    const double idle = surplus_ ? kGraceMs : board_.settings.idle_timeout_ms;
    const double spent = phase_time_.elapsed_ms();
    if (phase_ == Phase::kIdle) return std::min(board_.draining ? kGraceMs : idle, idle - spent);
    // A spare place must soon be free again, for a probe.
    const double linger = surplus_ ? kGraceMs : kLongestLingerMs;
    if (phase_ == Phase::kLingering) return std::min(kGraceMs, linger - spent);
    return std::min(idle, idle + static_cast<double>(phase_bytes_) / kSlowestBytesPerMs - spent);
  }

  /// When it runs out, the pending operation ends as aborted.
  void start_timer() {
    timer_.expires_after(std::chrono::milliseconds(static_cast<int64_t>(patience_ms())));
    timer_.async_wait([weak = weak_from_this()](error_code error) {
      const auto self = weak.lock();
      if (!error && self && self->timer_.expiry() <= std::chrono::steady_clock::now()) {
        self->socket_.cancel(error);
      }
    });
  }

  void hold(uint64_t bytes) { board_.held_bytes += bytes - std::exchange(held_bytes_, bytes); }

  uint64_t budget() const { return kMostHeldBodies * board_.settings.most_body_bytes; }

  /// Small requests have room to spare, so that clicks go on while uploads are refused.
  bool holds_too_much() const {
    return board_.held_bytes > (held_bytes_ > kSmallBodyBytes ? 1 : 2) * budget() &&
           !Handler::is_probe(request_);
  }

  void receive() {
    const size_t room = phase_ == Phase::kBody || phase_ == Phase::kLingering ? 128 << 10 : 4 << 10;
    start_timer();
    socket_.async_read_some(input_.prepare(room),
                            [self = shared_from_this()](error_code error, size_t count) {
                              self->on_received(error, count);
                            });
  }

  void on_received(error_code error, size_t count) {
    phase_bytes_ += count;
    if (phase_ == Phase::kLingering) {
      if (!error && patience_ms() > 0) receive();
    } else if (!error) {
      input_.commit(count);
      parse();
    } else if (surplus_ && error == asio::error::operation_aborted) {
      refuse(too_many_connections());
    } else if (phase_ != Phase::kIdle) {
      const char* part = phase_ == Phase::kHead ? "headers" : "body";
      refuse(error == asio::error::operation_aborted
                 ? Refusal(408, "timeout", fmt::format("the request's {} came too slowly", part))
                 : malformed(fmt::format("it ends within its {}", part)));
    }
  }

  /// Some clients end a body with a line break that its length leaves out.
  void skip_blank_lines() {
    const std::string_view text(static_cast<const char*>(input_.data().data()), input_.size());
    input_.consume(std::min(text.find_first_not_of("\r\n"), text.size()));
  }

  void parse() {
    if (phase_ == Phase::kIdle) skip_blank_lines();
    if (phase_ == Phase::kIdle && input_.size() > 0) {
      enter(Phase::kHead);
      request_.age = {};
    }
    error_code error;
    while (!error && input_.size() > 0 && !parser_->is_done()) {
      input_.consume(parser_->put(input_.data(), error));
      if (phase_ == Phase::kHead && !error && parser_->is_header_done() && !admit()) return;
    }
    hold(parser_->get().body().size());
    if (error == http::error::body_limit) {
      return refuse(body_too_large(board_.settings.most_body_bytes));
    }
    // Beast bounds the head, but not a chunk's own line or the trailers.
    if (error == http::error::header_limit ||
        (error == http::error::need_more && input_.size() > kLongestHttpHead)) {
      return refuse({431, "headers_too_large",
                     fmt::format("the headers are over {}", format_bytes(kLongestHttpHead))});
    }
    if (error && error != http::error::need_more) return refuse(malformed(error.message()));
    if (phase_ == Phase::kBody && holds_too_much()) return refuse(too_busy());
    parser_->is_done() ? dispatch() : receive();
  }

  void copy_head() {
    const auto& message = parser_->get();
    request_.method = copy_of(message.method_string());
    request_.target = copy_of(message.target());
    for (const auto& field : message) {
      std::string& value = request_.headers[to_lower(copy_of(field.name_string()))];
      value += (value.empty() ? "" : ", ") + copy_of(field.value());
    }
  }

  std::optional<Refusal> fault_in_head() const {
    const uint64_t limit = board_.settings.most_body_bytes;
    if (parser_->content_length().value_or(0) > limit) return body_too_large(limit);
    if (parser_->get().version() > 10 && !request_.headers.contains("host")) {
      return malformed("it has no Host");
    }
    // Were a proxy to find the body's end elsewhere, one request could hide another.
    const auto framing = request_.headers.find("transfer-encoding");
    if (framing != request_.headers.end() && to_lower(framing->second) != "chunked") {
      return malformed("Transfer-Encoding can only be chunked");
    }
    if (surplus_ && !Handler::is_probe(request_)) return too_many_connections();
    return std::nullopt;
  }

  /// Whether to go straight on to the body. If not, something is being sent.
  bool admit() {
    copy_head();
    enter(Phase::kBody);
    if (const auto fault = fault_in_head()) {
      refuse(*fault);
      return false;
    }
    if (parser_->is_done()) return true;
    const bool waits =
        to_lower(request_.header("expect")) == "100-continue" && parser_->get().version() > 10;
    // Reading a small body in vain is cheaper than closing the connection.
    if (!waits && parser_->content_length().value_or(UINT64_MAX) <= kSmallBodyBytes) return true;
    if (std::optional<Response> verdict = board_.handler.screen(request_)) {
      reply(std::move(*verdict), false);
      return false;
    }
    if (waits) send("HTTP/1.1 100 Continue\r\n\r\n", "", &Connection::parse);
    return !waits;
  }

  void refuse(const Refusal& refusal) {
    if (phase_ == Phase::kHead) copy_head();
    reply(board_.handler.refuse(request_, refusal), false);
  }

  void dispatch() {
    enter(Phase::kWorking);
    timer_.expires_at(std::chrono::steady_clock::time_point::max());
    input_.shrink_to_fit();
    Request whole = request_;
    whole.body = std::move(parser_->get().body());
    watch_for_leaving();
    // Ownership goes back to this thread with the reply, so that no other destroys the socket.
    auto deliver = [self = shared_from_this(),
                    work = Work(board_.events.get_executor())](Response response) mutable {
      asio::post(work.get_executor(),
                 [self = std::move(self), response = std::move(response)]() mutable {
                   self->reply(std::move(response), self->parser_->keep_alive());
                 });
      work.reset();
    };
    board_.handler.handle(std::move(whole), std::move(deliver));
  }

  void watch_for_leaving() {
    socket_.async_wait(Tcp::socket::wait_read, [self = shared_from_this()](error_code error) {
      if (error == asio::error::operation_aborted || self->phase_ != Phase::kWorking) return;
      char next = 0;
      self->socket_.receive(asio::buffer(&next, 1), Tcp::socket::message_peek, error);
      if (error == asio::error::would_block) return self->watch_for_leaving();
      // Without an error it is the client's next request, which can wait.
      if (error) self->request_.cancellation->request();
    });
  }

  void reply(Response response, bool keep_alive) {
    error_code gone;
    socket_.cancel(gone);
    parser_.reset();
    hold(0);
    // Requests that were admitted together may all turn out to have large replies.
    if (response.body.size() > kSmallBodyBytes && board_.held_bytes > 2 * budget()) {
      response = board_.handler.refuse(request_, too_busy());
    }
    hold(response.body.size());
    enter(Phase::kReplying);
    keep_alive = keep_alive && !surplus_ && !board_.draining;
    std::string head = head_of(response, keep_alive);
    send(std::move(head), request_.method == "HEAD" ? "" : std::move(response.body),
         keep_alive ? &Connection::await_request : &Connection::linger);
  }

  void send(std::string head, std::string body, void (Connection::*then)()) {
    output_ = {std::move(head), std::move(body)};
    unsent_ = {asio::buffer(output_[0]), asio::buffer(output_[1])};
    send_rest(then);
  }

  void send_rest(void (Connection::*then)()) {
    start_timer();
    socket_.async_write_some(unsent_,
                             [self = shared_from_this(), then](error_code error, size_t count) {
                               if (error) return;
                               self->phase_bytes_ += count;
                               auto& [head, body] = self->unsent_;
                               body += count - std::min(count, head.size());
                               head += count;
                               if (head.size() + body.size() > 0) return self->send_rest(then);
                               std::exchange(self->output_, {});
                               ((*self).*then)();
                             });
  }

  /// Closing with bytes unread would reset the connection, and the client might lose the reply.
  void linger() {
    error_code gone;
    socket_.shutdown(Tcp::socket::shutdown_send, gone);
    hold(0);
    enter(Phase::kLingering);
    receive();
  }

  Switchboard& board_;
  Tcp::socket socket_;
  asio::steady_timer timer_;
  /// Past the limit on connections.
  bool surplus_;
  std::string peer_;

  Phase phase_ = Phase::kIdle;
  Stopwatch phase_time_;
  uint64_t phase_bytes_ = 0;

  boost::beast::flat_buffer input_;
  std::optional<http::request_parser<http::string_body>> parser_;
  /// Without its body.
  Request request_;
  uint64_t held_bytes_ = 0;
  std::array<std::string, 2> output_;
  std::array<asio::const_buffer, 2> unsent_;
};

void open_connection(Switchboard& board, Tcp::socket socket) {
  std::make_shared<Connection>(board, std::move(socket))->await_request();
}

void drain_connections(Switchboard& board) {
  board.draining = true;
  for (Connection* connection : board.connections) connection->shorten_idling();
}

}  // namespace tapetum::server

#include "server/http/listener.h"

#include <arpa/inet.h>
#include <sys/socket.h>

#include "base/descriptor.h"
#include "server/toy.h"
#include "support/errors.h"

namespace tapetum::test {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

/// Speaks bytes, so that it can say what no HTTP library would.
class Client {
 public:
  explicit Client(int port) : socket_(socket(AF_INET, SOCK_STREAM, 0)) {
    const timeval patience = {.tv_sec = 60};
    setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    const sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    connected =
        connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  }

  Client& say(std::string_view bytes) {
    EXPECT_EQ(send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL), bytes.size());
    return *this;
  }

  /// Up to the blank line; empty if the server has closed.
  std::string head() {
    std::string text;
    for (char c = 0; !text.ends_with("\r\n\r\n") && recv(socket_.get(), &c, 1, 0) == 1;) text += c;
    return text;
  }

  std::string reply() {
    std::string text = head();
    const size_t length = text.find("Content-Length: ");
    if (length == std::string::npos) return text;
    std::string body(std::stoul(text.substr(length + 16)), '\0');
    EXPECT_EQ(recv(socket_.get(), body.data(), body.size(), MSG_WAITALL), body.size());
    return text + body;
  }

  bool connected;

 private:
  Descriptor socket_;
};

constexpr std::string_view kProbe = "GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n";

std::string head_with(const std::string& headers) {
  return "POST /predict HTTP/1.1\r\nHost: localhost\r\n" + headers + "\r\n\r\n";
}

std::string call_with(const std::string& body) {
  return head_with(fmt::format("Content-Length: {}", body.size())) + body;
}

auto Status(int status, const std::string& words = "") {
  return AllOf(StartsWith(fmt::format("HTTP/1.1 {} ", status)), HasSubstr(words));
}

class Http : public ToyServer {
 protected:
  ~Http() override { toy_.open = true; }

  server::Listener& listener() {
    return listener_ ? *listener_ : listener_.emplace(settings_, handler());
  }

  Client client() { return Client(listener().port()); }

 private:
  std::optional<server::Listener> listener_;
};

TEST_F(Http, KeepsAConnectionForRequestsSentAllAtOnceOrByteByByte) {
  Client one = client();
  one.say(call_with(R"({"note": "a"})") + "\r\n" + call_with("{") + "HEAD" +
          std::string(kProbe.substr(3)));
  EXPECT_THAT(one.reply(), Status(200, R"("note":"a")"));
  EXPECT_THAT(one.reply(), Status(400, "keep-alive"));
  EXPECT_THAT(one.head(), Status(200, "Content-Length: 15"));
  for (const char& byte : call_with(R"({"note": "b"})")) one.say({&byte, 1});
  EXPECT_THAT(one.reply(), Status(200, R"("note":"b")"));
  EXPECT_THAT(one.say("GET /health HTTP/1.0\r\n\r\n").reply(), Status(200, "Connection: close"));
  EXPECT_EQ(one.head(), "");
}

TEST_F(Http, TakesChunksAfterSayingContinue) {
  Client one = client();
  EXPECT_THAT(one.say(head_with("Transfer-Encoding: chunked\r\nExpect: 100-continue")).head(),
              Status(100));
  one.say("9;a=b\r\n{\"note\": \r\n4\r\n\"c\"}\r\n0\r\nTrailer: 1\r\n\r\n");
  EXPECT_THAT(one.reply(), Status(200, R"("note":"c")"));
}

TEST_F(Http, CarriesLargeBodiesBothWays) {
  const std::string note(3 << 20, 'n');
  EXPECT_TRUE(client().say(call_with(R"({"note": ")" + note + R"("})")).reply().find(note) !=
              std::string::npos);
}

TEST_F(Http, RefusesADoomedBodyUnread) {
  settings_.api_key = "key";
  settings_.most_body_bytes = 1000;
  EXPECT_THAT(client().say(head_with("Content-Length: 9\r\nExpect: 100-continue")).reply(),
              Status(401));
  EXPECT_THAT(client().say(head_with("Content-Length: 1001")).reply(), Status(413, "1000 B"));
  // A client that sends it all before it listens still gets the reply.
  EXPECT_THAT(client().say(call_with(std::string(8 << 20, ' '))).reply(), Status(413));
}

TEST_F(Http, RefusesWhatIsMalformedOrTooLong) {
  settings_.most_body_bytes = 1000;
  const std::string chunked = head_with("Transfer-Encoding: chunked");
  const std::string much(40'000, 'a');
  const std::vector<std::pair<std::string, int>> cases = {
      {"nonsense\r\n\r\n", 400},
      {"GET / HTTP/1.1\r\n\r\n", 400},
      {head_with("Content-Length: -1"), 400},
      {head_with("Content-Length: 1\r\nContent-Length: 2"), 400},
      {head_with("Content-Length: 1\r\nTransfer-Encoding: chunked"), 400},
      {head_with("Transfer-Encoding: gzip"), 400},
      {chunked + "z\r\n\r\n", 400},
      {chunked + "3e9\r\n" + much, 413},
      {chunked + "1;" + much, 431},
      {chunked + "0\r\nTrailer: " + much, 431},
      {head_with("Long: " + much), 431},
      {"GET /" + much, 431}};
  for (const auto& [bytes, status] : cases) {
    EXPECT_THAT(client().say(bytes).reply(), Status(status, "Connection: close"))
        << bytes.substr(0, 99);
  }
  EXPECT_THAT(client().say(call_with("{}")).reply(), Status(200));
}

TEST_F(Http, GivesUpOnSilenceButNotOnItsOwnSlowWork) {
  settings_.idle_timeout_ms = 1000;
  toy_.open = false;
  Client served = client();
  served.say(call_with("{}"));
  EXPECT_THAT(client().say("GET /hea").reply(), Status(408, "headers"));
  EXPECT_THAT(client().say(head_with("Content-Length: 9") + "{").reply(), Status(408, "body"));
  EXPECT_EQ(client().head(), "");
  toy_.open = true;
  EXPECT_THAT(served.reply(), Status(200));
}

TEST_F(Http, PastItsConnectionsAnswersOnlyProbes) {
  settings_.most_connections = 1;
  {
    Client first = client();
    EXPECT_THAT(first.say(kProbe).reply(), Status(200, "keep-alive"));
    EXPECT_THAT(client().say(call_with("{}")).reply(), Status(503, "Retry-After"));
    EXPECT_THAT(client().reply(), Status(503, "too_many_connections"));
    EXPECT_THAT(client().say(kProbe).reply(), Status(200, "Connection: close"));
  }
  EXPECT_TRUE(eventually(
      [&] { return client().say(call_with("{}")).reply().starts_with("HTTP/1.1 200"); }));
}

TEST_F(Http, BoundsTheBodiesInHand) {
  settings_.most_body_bytes = 100'000;
  toy_.open = false;
  const std::string call = call_with("{}" + std::string(99'000, ' '));
  std::vector<Client> waiting;
  for (int i = 0; i < 16; ++i) waiting.emplace_back(client()).say(call);
  ASSERT_TRUE(eventually([&] { return has_metric(R"(tapetum_queue_depth{queue="bulk"} 14)"); }));
  EXPECT_THAT(client().say(call).reply(), Status(503, "busy"));
  EXPECT_THAT(client().say(call_with(R"({"quick": true})")).reply(), Status(200));
  toy_.open = true;
  for (Client& one : waiting) EXPECT_THAT(one.reply(), Status(200));
  EXPECT_THAT(client().say(call).reply(), Status(200));
}

TEST_F(Http, BoundsTheRepliesThatAreNotBeingRead) {
  settings_.most_body_bytes = 100'000;
  toy_.open = false;
  Client earlier = client();
  earlier.say(call_with(R"({"padding": 100000})"));
  ASSERT_TRUE(eventually([&] { return toy_.started == 1; }));
  Client deaf = client();
  EXPECT_THAT(deaf.say(call_with(R"({"quick": true, "padding": 32000000})")).head(), Status(200));
  EXPECT_THAT(client().say(call_with("{}")).reply(), Status(503, "busy"));
  EXPECT_THAT(client().say(kProbe).reply(), Status(200));
  toy_.open = true;
  EXPECT_THAT(earlier.reply(), Status(503, "busy"));
}

TEST_F(Http, StopsTheWorkOfAClientThatLeaves) {
  toy_.open = false;
  {
    Client leaving = client();
    leaving.say(call_with("{}"));
    ASSERT_TRUE(eventually([&] { return toy_.started == 1; }));
  }
  EXPECT_TRUE(eventually(
      [&] { return has_metric(R"(tapetum_requests_total{route="/predict",status="499"} 1)"); }));
  EXPECT_EQ(toy_.finished, 0);
}

TEST_F(Http, DrainsRunningQueuedAndHalfSentRequests) {
  toy_.open = false;
  Client idle = client();
  Client half = client();
  half.say(head_with("Content-Length: 2") + "{");
  std::vector<Client> whole;
  for (int i = 0; i < 5; ++i) whole.emplace_back(client()).say(call_with("{}"));

  auto drained = std::async(std::launch::async, [&] { listener().drain(); });
  EXPECT_EQ(idle.head(), "");
  EXPECT_FALSE(client().connected);
  toy_.open = true;
  EXPECT_THAT(half.say("}").reply(), Status(200, "Connection: close"));
  for (Client& one : whole) EXPECT_THAT(one.reply(), Status(200));
  drained.get();
}

TEST_F(Http, SaysWhyItCannotListen) {
  EXPECT_THAT(listener().url(), EndsWith(fmt::format("127.0.0.1:{}", listener().port())));
  EXPECT_THAT([&] { server::Listener({.port = listener().port()}, handler()); },
              Fails<Error>("try another --port"));
  EXPECT_THAT([&] { server::Listener({.host = "a b"}, handler()); }, Fails<InputError>("--host"));
}

}  // namespace
}  // namespace tapetum::test

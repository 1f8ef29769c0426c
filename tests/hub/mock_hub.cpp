#include "hub/mock_hub.h"

#include <arpa/inet.h>
#include <openssl/evp.h>
#include <sys/socket.h>

#include <array>
#include <sstream>

#include "base/error.h"
#include "base/text.h"
#include "hub/url.h"

namespace tapetum::test {
namespace {

constexpr size_t kNowhere = std::string::npos;

Request read_request(const Descriptor& connection) {
  std::string text;
  std::array<char, 4096> chunk{};
  while (text.find("\r\n\r\n") == kNowhere) {
    const ssize_t count = read(connection.get(), chunk.data(), chunk.size());
    if (count <= 0) break;
    text.append(chunk.data(), count);
  }
  Request request;
  std::istringstream lines(text);
  lines >> request.method >> request.target;
  for (std::string line; std::getline(lines, line);) {
    const size_t colon = line.find(':');
    if (colon != kNowhere)
      request.headers[to_lower(line.substr(0, colon))] = trim(line.substr(colon + 1));
  }
  return request;
}

/// What follows `marker` in `text`, if it is there.
std::optional<std::string> after(const std::string& text, const std::string& marker) {
  const size_t position = text.find(marker);
  return position == kNowhere ? std::nullopt : std::optional(text.substr(position + marker.size()));
}

bool is_large(const std::string& name) { return name.ends_with(".safetensors"); }

}  // namespace

MockServer::MockServer(Handler handler)
    : handler_(std::move(handler)), listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(listener_.get(), generic, size) != 0 || listen(listener_.get(), SOMAXCONN) != 0 ||
      getsockname(listener_.get(), generic, &size) != 0) {
    fail<Error>("cannot listen on the loopback interface");
  }
  url_ = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
  thread_ = std::thread([this] {
    started_.count_down();
    while (const Descriptor connection{accept(listener_.get(), nullptr, nullptr)})
      answer(connection);
  });
  // A starting thread allocates, which a test that forks must not interrupt.
  started_.wait();
}

MockServer::~MockServer() {
  shutdown(listener_.get(), SHUT_RDWR);
  thread_.join();
}

std::vector<Request> MockServer::take_requests() {
  const std::lock_guard guard(mutex_);
  return std::exchange(requests_, {});
}

void MockServer::on_reply(std::function<void(const Request&, Reply&)> tamper) {
  const std::lock_guard guard(mutex_);
  tamper_ = std::move(tamper);
}

void MockServer::answer(const Descriptor& connection) {
  const Request request = read_request(connection);
  const std::lock_guard guard(mutex_);
  requests_.push_back(request);
  Reply reply = handler_(request);
  if (tamper_) tamper_(request, reply);
  if (reply.status == 0) return;

  std::string text = fmt::format("HTTP/1.1 {} -\r\nConnection: close\r\nContent-Length: {}\r\n",
                                 reply.status, reply.body.size());
  for (const auto& [name, value] : reply.headers) text += fmt::format("{}: {}\r\n", name, value);
  text += "\r\n";
  if (request.method != "HEAD") text += reply.body.substr(0, reply.cut_after);
  send(connection.get(), text.data(), text.size(), MSG_NOSIGNAL);
  if (reply.stalls) read_request(connection);
}

MockHub::MockHub(std::map<std::string, std::string> files)
    : files_(std::move(files)),
      storage([this](const Request& request) { return serve(request); }),
      server([this](const Request& request) { return answer(request); }) {}

std::string MockHub::etag(const std::string& name) const {
  const std::string& contents = files_.at(name);
  const std::string hashed =
      is_large(name) ? contents : fmt::format("blob {}{}{}", contents.size(), '\0', contents);
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  EVP_Digest(hashed.data(), hashed.size(), digest.data(), &size,
             is_large(name) ? EVP_sha256() : EVP_sha1(), nullptr);
  std::string hex;
  for (unsigned i = 0; i < size; ++i) hex += fmt::format("{:02x}", digest[i]);
  return hex;
}

Reply MockHub::answer(const Request& request) const {
  if (after(request.target, "/revision/"))
    return {.body = fmt::format(R"({{"sha":"{}"}})", kCommit)};
  if (const auto rest = after(request.target, "/resolve/")) {
    return resolve(rest->substr(0, rest->find('/')),
                   percent_decode(after(*rest, "/").value_or("")));
  }
  if (!after(request.target, "/tree/")) return serve(request);
  std::string list = R"([{"type":"directory","path":"onnx","size":0})";
  for (const auto& [name, contents] : files_) {
    list += fmt::format(R"(,{{"type":"file","path":"{}","size":{}}})", name, contents.size());
  }
  return {.body = list + "]"};
}

Reply MockHub::resolve(const std::string& commit, const std::string& name) const {
  if (!files_.contains(name)) {
    return {404, {{"X-Error-Code", "EntryNotFound"}, {"X-Repo-Commit", commit}}, "Entry not found"};
  }
  Reply reply{
      307,
      {{"X-Repo-Commit", commit},
       {"X-Linked-ETag", '"' + etag(name) + '"'},
       {"Location", (is_large(name) ? storage.url() : "") + "/raw/" + percent_encode(name)}},
      "Redirecting"};
  if (is_large(name)) reply.headers["X-Linked-Size"] = std::to_string(files_.at(name).size());
  return reply;
}

Reply MockHub::serve(const Request& request) const {
  const auto file = files_.find(percent_decode(after(request.target, "/raw/").value_or("")));
  if (file == files_.end()) return {.status = 404};
  const std::string& contents = file->second;
  const auto range = request.headers.find("range");
  if (range == request.headers.end()) return {200, {{"ETag", "\"not-a-hash\""}}, contents};
  const size_t begin = std::stoul(after(range->second, "bytes=").value_or(""));
  return {206,
          {{"Content-Range",
            fmt::format("bytes {}-{}/{}", begin, contents.size() - 1, contents.size())}},
          contents.substr(begin)};
}

}  // namespace tapetum::test

#include "server/message.h"

#include "base/limits.h"
#include "base/text.h"
#include "models/common/service.h"

namespace tapetum::server {

std::string_view Request::header(std::string_view name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? std::string_view() : found->second;
}

Json BodyParser::parse(std::string_view text, std::string_view source) {
  // Every value but the outermost follows one of these. Those in strings only raise the estimate.
  for (const char mark : {',', '[', '{'}) {
    for (size_t at = text.find(mark); at != text.npos; at = text.find(mark, at + 1)) {
      if (++values_ <= kMostValuesInRequest) continue;
      fail<InputTooLarge>("{} has over {} values; send fewer, or send tensors as binary data",
                          source, kMostValuesInRequest);
    }
  }
  return parse_json(text, source);
}

Response json_response(const Json& body, int status) {
  return {status, {{"Content-Type", "application/json"}}, dump_json(body)};
}

Refusal body_too_large(uint64_t limit) {
  return {413, "too_large",
          fmt::format("the body is larger than this server's limit of {}", format_bytes(limit))};
}

Refusal refusal_for(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const Refusal& refusal) {
    return refusal;
  } catch (const NotKept& error) {
    return {404, error.code(), error.what()};
  } catch (const InputTooLarge& error) {
    return {413, "too_large", error.what()};
  } catch (const InputError& error) {
    return {400, "bad_input", error.what()};
  } catch (const Cancelled&) {
    // Only logs and metrics see this status, which nginx made customary.
    return {499, "client_left", "the client closed the connection"};
  } catch (const InferenceError& error) {
    return {500, "inference_failed", error.what()};
  } catch (const std::bad_alloc&) {
    return {503, "out_of_memory", "there is not enough memory now; try again, or send less"};
  } catch (const std::exception& error) {
    return {500, "internal_error", printable(error.what())};
  }
}

}  // namespace tapetum::server

#include "hub/etag.h"

#include <openssl/evp.h>

#include <array>
#include <fstream>
#include <memory>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "hub/names.h"

namespace tapetum {
namespace {

class Digest {
 public:
  explicit Digest(const EVP_MD* algorithm) {
    if (!context_ || EVP_DigestInit_ex(context_.get(), algorithm, nullptr) != 1) {
      fail<Error>("OpenSSL cannot compute the hash that verifies a download");
    }
  }

  void add(const char* bytes, size_t size) { EVP_DigestUpdate(context_.get(), bytes, size); }

  void add(std::ifstream& file, const Cancellation* cancellation) {
    // Read, not mapped: the weights must not count towards this process's memory.
    std::vector<char> chunk(size_t{256} << 10);
    while (file) {
      throw_if_cancelled(cancellation);
      file.read(chunk.data(), std::ssize(chunk));
      add(chunk.data(), file.gcount());
    }
  }

  std::string finish_as_hex() {
    std::array<unsigned char, EVP_MAX_MD_SIZE> bytes{};
    unsigned size = 0;
    EVP_DigestFinal_ex(context_.get(), bytes.data(), &size);
    std::string hex;
    for (unsigned i = 0; i < size; ++i) hex += fmt::format("{:02x}", bytes[i]);
    return hex;
  }

 private:
  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context_{EVP_MD_CTX_new(),
                                                                   EVP_MD_CTX_free};
};

}  // namespace

bool matches_etag(const std::filesystem::path& path, std::string_view etag,
                  const Cancellation* cancellation) {
  std::error_code missing;
  const uint64_t size = std::filesystem::file_size(path, missing);
  std::ifstream file(path, std::ios::binary);
  if (missing || !file) return false;

  Digest digest(is_sha1(etag) ? EVP_sha1() : EVP_sha256());
  if (is_sha1(etag)) {
    const std::string prefix = fmt::format("blob {}", size);
    digest.add(prefix.c_str(), prefix.size() + 1);  // With its NUL.
  }
  digest.add(file, cancellation);
  return digest.finish_as_hex() == etag;
}

std::string sha256_of_file(const std::filesystem::path& path, const Cancellation* cancellation) {
  std::ifstream file(path, std::ios::binary);
  Digest digest(EVP_sha256());
  digest.add(file, cancellation);
  if (!file.eof()) fail<ModelError>("cannot read {}", quote(path.native()));
  return digest.finish_as_hex();
}

std::string sha256_of_text(std::string_view text) {
  Digest digest(EVP_sha256());
  digest.add(text.data(), text.size());
  return digest.finish_as_hex();
}

}  // namespace tapetum

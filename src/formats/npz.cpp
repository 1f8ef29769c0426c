#include "formats/npz.h"

#include <zip.h>

#include <algorithm>
#include <array>
#include <deque>
#include <memory>
#include <set>
#include <tuple>

#include "base/error.h"
#include "base/files.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "formats/npy.h"

namespace tapetum {
namespace {

using Bytes = std::span<const std::byte>;
using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;
using Source = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;

constexpr std::string_view kSuffix = ".npy";

Source source_of(Bytes bytes) {
  Source source(zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr), zip_source_free);
  if (!source) throw std::bad_alloc();
  return source;
}

/// Null if the source is no archive.
Archive open_archive(const Source& source, int flags) {
  Archive archive(zip_open_from_source(source.get(), flags, nullptr), zip_discard);
  if (archive) zip_source_keep(source.get());  // The archive frees it too.
  return archive;
}

/// Fills a span with an entry's next bytes.
using ReadEntry = FunctionRef<void(std::span<std::byte>)>;
/// Must read all `size` bytes.
using TakeEntry = FunctionRef<void(const std::string& name, uint64_t size, ReadEntry read)>;

void read_entry(zip_t* archive, const zip_stat_t& entry, const std::string& name, TakeEntry take) {
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
      zip_fopen_index(archive, entry.index, 0), zip_fclose);
  if (!file) throw InputError(zip_strerror(archive));
  const auto expect_read = [&](std::span<std::byte> into, size_t expected) {
    const int64_t count = zip_fread(file.get(), into.data(), into.size());
    if (count < 0) fail<InputError>("it is damaged ({})", zip_file_strerror(file.get()));
    if (static_cast<size_t>(count) != expected) throw InputError("it is damaged");
  };
  take(name, entry.size, [&](std::span<std::byte> next) { expect_read(next, next.size()); });
  // The checksum is compared on reading past the end.
  std::array<std::byte, 1> beyond{};
  expect_read(beyond, 0);
}

void read_entries(Bytes bytes, TakeEntry take) {
  const Archive archive = open_archive(source_of(bytes), ZIP_RDONLY);
  if (!archive) throw InputError("the archive is cut off or damaged; save it again");
  std::set<std::string> names;
  // Memory is set aside on an entry's word, so that must be within what Deflate can do.
  constexpr uint64_t kBestCompression = 1032;
  uint64_t room = bytes.size() * kBestCompression;
  for (int64_t index = 0; index < zip_get_num_entries(archive.get(), 0); ++index) {
    zip_stat_t entry;
    if (zip_stat_index(archive.get(), index, 0, &entry) != 0) {
      throw InputError(zip_strerror(archive.get()));
    }
    std::string name = entry.name;
    if (name.ends_with(kSuffix)) name.resize(name.size() - kSuffix.size());
    if (!names.insert(name).second) fail<InputError>("it has two arrays named {}", quote(name));
    if (entry.size > room) {
      fail<InputError>("array {} claims {}, more than the archive can hold; save it again",
                       quote(name), format_bytes(entry.size));
    }
    room -= entry.size;
    try {
      read_entry(archive.get(), entry, name, take);
    } catch (const InputError& error) {
      fail<InputError>("array {}: {}", quote(name), error.what());
    }
  }
}

std::vector<NamedTensor> read_archive(Bytes bytes) {
  std::vector<NamedTensor> arrays;
  read_entries(bytes, [&](const std::string& name, uint64_t size, ReadEntry read) {
    arrays.push_back({name, npy::decode(size, read)});
  });
  return arrays;
}

Tensor read_lone_array(Bytes bytes) {
  return npy::decode(bytes.size(), [&](std::span<std::byte> next) {
    std::copy_n(bytes.begin(), next.size(), next.begin());
    bytes = bytes.subspan(next.size());
  });
}

/// The header and the tensor must outlive the archive.
bool add_entry(zip_t* archive, const NamedTensor& array, std::string& header) {
  // The earliest date that a zip file can hold in any time zone, so that equal runs give equal
  // files.
  constexpr time_t kSecondOfJanuary1980 = 315619200;
  const std::array<zip_buffer_fragment_t, 2> pieces = {
      {{reinterpret_cast<uint8_t*>(header.data()), header.size()},
       {reinterpret_cast<uint8_t*>(const_cast<std::byte*>(array.tensor.bytes())),
        array.tensor.byte_size()}}};
  zip_source_t* source = zip_source_buffer_fragment(archive, pieces.data(), pieces.size(), 0);
  if (source == nullptr) return false;
  const std::string name = array.name + std::string(kSuffix);
  const int64_t index = zip_file_add(archive, name.c_str(), source, ZIP_FL_ENC_GUESS);
  if (index < 0) zip_source_free(source);
  return index >= 0 && zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) == 0 &&
         zip_file_set_mtime(archive, index, kSecondOfJanuary1980, 0) == 0;
}

void copy_out(const Source& source, FunctionRef<void(std::string_view)> write) {
  std::string chunk(size_t{1} << 20, '\0');
  int64_t count = zip_source_open(source.get());
  while (count >= 0 && (count = zip_source_read(source.get(), chunk.data(), chunk.size())) > 0) {
    write({chunk.data(), static_cast<size_t>(count)});
  }
  if (count < 0) throw Error(zip_error_strerror(zip_source_error(source.get())));
}

void archive_arrays(std::span<const NamedTensor> arrays,
                    FunctionRef<void(std::string_view)> write) {
  const Source memory = source_of({});
  std::deque<std::string> headers;
  Archive archive = open_archive(memory, ZIP_TRUNCATE);
  if (!archive) throw std::bad_alloc();
  const auto add = [&](const NamedTensor& array) {
    return add_entry(archive.get(), array, headers.emplace_back(npy::header_of(array.tensor)));
  };
  if (!std::all_of(arrays.begin(), arrays.end(), add) || zip_close(archive.get()) != 0) {
    fail<Error>("cannot write the arrays: {}", zip_strerror(archive.get()));
  }
  std::ignore = archive.release();  // Closing freed it.
  copy_out(memory, write);
}

}  // namespace

std::vector<ArchivedArray> unpack_npz(std::string_view bytes, uint64_t limit) {
  std::vector<ArchivedArray> arrays;
  uint64_t room = limit;
  read_entries(std::as_bytes(std::span(bytes)),
               [&](const std::string& name, uint64_t size, ReadEntry read) {
                 if (size > room)
                   fail<InputError>("the archive unpacks to more than {}", format_bytes(limit));
                 room -= size;
                 arrays.push_back({name, std::string(size, '\0')});
                 read(std::as_writable_bytes(std::span(arrays.back().bytes)));
               });
  return arrays;
}

std::string encode_npz(std::span<const NamedTensor> arrays) {
  std::string bytes;
  archive_arrays(arrays, [&](std::string_view next) { bytes += next; });
  return bytes;
}

std::vector<NamedTensor> read_arrays(const std::filesystem::path& path) {
  const MappedFile file(path);
  const std::string_view text(reinterpret_cast<const char*>(file.bytes().data()),
                              file.bytes().size());
  try {
    if (text.starts_with(npy::kMagic)) return {{"", read_lone_array(file.bytes())}};
    if (text.starts_with("PK")) return read_archive(file.bytes());
    throw InputError("it is not a .npz or .npy file; save the arrays with numpy.savez");
  } catch (const InputError& error) {
    fail<InputError>("cannot read {}: {}", quote(path.native()), error.what());
  }
}

void write_npz(const std::filesystem::path& path, std::span<const NamedTensor> arrays) {
  if (arrays.empty()) fail<Error>("there are no arrays to write to {}", quote(path.native()));
  AtomicFile file(path);
  archive_arrays(arrays, [&](std::string_view next) { file.write(next); });
  file.commit();
}

}  // namespace tapetum

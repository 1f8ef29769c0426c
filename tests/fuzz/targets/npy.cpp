#include "formats/npy.h"

#include "formats/npz.h"
#include "fuzz/tensor_files.h"
#include "media/clouds/cloud.h"

namespace tapetum::fuzz::npy {
namespace {

/// A leading '{' asks for a true length before the header, which ends at the first line's end.
std::string framed(std::string_view bytes) {
  if (!bytes.starts_with('{')) return std::string(bytes);
  const auto length = static_cast<uint32_t>(std::min(bytes.find('\n'), bytes.size() - 1) + 1);
  return (std::string(tapetum::npy::kMagic) + '\2' + '\0')
      .append(reinterpret_cast<const char*>(&length), sizeof length)
      .append(bytes);
}

void read_as_records(const tapetum::npy::Records& stored) {
  PointRecords records{.data = stored.data, .point_step = stored.size, .width = stored.count};
  for (const auto& [name, offset, dtype] : stored.fields)
    records.fields.push_back({name, offset, dtype});
  unpack_cloud(records);
}

bool read(std::string_view bytes) {
  const std::string file = framed(bytes);
  if (file.starts_with("PK")) accepts<InputError>([&] { unpack_npz(file, kMostCloudBytes); });
  return accepts<InputError>([&] {
    if (file.starts_with(tapetum::npy::kMagic)) {
      if (const auto records = tapetum::npy::find_records(file)) return read_as_records(*records);
    }
    for (const NamedTensor& array : read_arrays(file_with(file))) {
      touch(array.tensor);
      accepts<InputError>([&] { cloud_from_rows(array.tensor); });
    }
  });
}

Strings seeds() {
  Strings files = {
      "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }\n" + std::string(12, 1),
      "{'descr': [('x', '<f4'), ('y', '<f8'), ('', '|V2'), ('z', '|u1', (2,))], "
      "'fortran_order': False, 'shape': (1,), }\n" +
          std::string(16, 1)};
  std::vector<NamedTensor> arrays;
  for (const auto& [name, tensor] : sample_tensors()) {
    files.push_back(tapetum::npy::header_of(tensor).append(
        reinterpret_cast<const char*>(tensor.bytes()), tensor.byte_size()));
    arrays.push_back({name, tensor});
  }
  files.push_back(encode_npz(arrays));
  files.push_back(encode_npz(std::span(arrays).first(1)));
  return files;
}

const Registration registration(
    {"npy", read, seeds,
     words_in("True False '>f8' '|b1' '|O' '<V2' '|S3' '<u8' () (0,) -1, 1, 2147483648, "
              "281474976710656, ('i','>u2'), PK\x06\x06 PK\x06\x07 \xff\xff\xff\xff")});

}  // namespace
}  // namespace tapetum::fuzz::npy

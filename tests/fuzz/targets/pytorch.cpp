#include "formats/pytorch/archive.h"
#include "formats/pytorch/files.h"
#include "fuzz/tensor_files.h"

namespace tapetum::fuzz::pytorch {
namespace {

using namespace test::torch;

/// A bare pickle is put in a sound archive, whose offsets any change of length would break.
bool read(std::string_view bytes) {
  const std::string file =
      bytes.starts_with('\x80') ? archive_around(std::string(bytes)) : std::string(bytes);
  return accepts<ModelError>([&] { touch_all(*open_pytorch_archive(file_with(file))); });
}

Strings seeds() {
  const std::string weight = pickled("module.w") + pickled_view(0, {2, 3}, {3, 1});
  const std::string parameter =
      "ctorch._utils\n_rebuild_parameter\n" + pickled_view(1, {2, 2}, {1, 3}) + "\x88\x86R";
  return {archive_of(weight),
          zip_of({{"a/data.pkl", pickled_dict(weight)},
                  {"a/byteorder", "little"},
                  {"a/data/0", std::string(24, 1)}}),
          pickled_dict(weight),
          pickled_dict(pickled("p") + parameter + "q\x01" + pickled("shared") + "h\x01"),
          pickled_dict(pickled("epoch") + "\x8a\x01\x07" + pickled("state_dict") +
                       "ccollections\nOrderedDict\n)R\x94(" + weight + "u}b")};
}

const Registration registration(
    {"pytorch", read, seeds,
     words_in("Double Half BFloat16 Long Bool Byte ComplexFloat model model_state_dict "
              "constants.pkl PK\x06\x06 PK\x06\x07 \xff\xff\xff\xff J\xff\xff\xff\x7f "
              "\x8a\x08\xff\xff\xff\xff\xff\xff\xff\x7f cnumpy\ndtype\n")});

}  // namespace
}  // namespace tapetum::fuzz::pytorch

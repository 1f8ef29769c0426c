#include "formats/pytorch/archive.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include "base/error.h"
#include "base/limits.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "formats/pytorch/pickle.h"
#include "formats/pytorch/zip_directory.h"

namespace tapetum {
namespace pytorch {
namespace {

constexpr std::string_view kZipStart = "PK\x03\x04";
/// Before PyTorch 1.6, a file began with this pickled number.
constexpr std::string_view kLegacyStart = "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46";
constexpr std::string_view kRebuildTensor = "torch._utils._rebuild_tensor_v2";
constexpr std::string_view kRebuildParameter = "torch._utils._rebuild_parameter";

struct StorageType {
  std::string_view name;
  int64_t element_size;
  /// Absent for a type that we can only list.
  std::optional<DType> dtype;
};

constexpr std::array<StorageType, 12> kStorageTypes = {{
    {"torch.FloatStorage", 4, DType::kFloat32},
    {"torch.DoubleStorage", 8, DType::kFloat64},
    {"torch.HalfStorage", 2, DType::kFloat16},
    {"torch.BFloat16Storage", 2, DType::kBFloat16},
    {"torch.LongStorage", 8, DType::kInt64},
    {"torch.IntStorage", 4, DType::kInt32},
    {"torch.ShortStorage", 2, DType::kInt16},
    {"torch.CharStorage", 1, DType::kInt8},
    {"torch.ByteStorage", 1, DType::kUInt8},
    {"torch.BoolStorage", 1, DType::kBool},
    {"torch.ComplexFloatStorage", 8},
    {"torch.ComplexDoubleStorage", 16},
}};

/// What training runs keep beside the weights.
constexpr std::array<std::string_view, 18> kPlainData = {"collections.OrderedDict",
                                                         "collections.defaultdict",
                                                         "collections.Counter",
                                                         "torch.Size",
                                                         "torch.device",
                                                         "_codecs.encode",
                                                         "numpy.dtype",
                                                         "numpy.ndarray",
                                                         "numpy.core.multiarray.scalar",
                                                         "numpy._core.multiarray.scalar",
                                                         "numpy.core.multiarray._reconstruct",
                                                         "numpy._core.multiarray._reconstruct",
                                                         "__builtin__.set",
                                                         "builtins.set",
                                                         "__builtin__.dict",
                                                         "__builtin__.list",
                                                         "builtins.dict",
                                                         "builtins.list"};

const StorageType* storage_type(std::string_view name) {
  const auto* found = std::ranges::find(kStorageTypes, name, &StorageType::name);
  return found == kStorageTypes.end() ? nullptr : found;
}

bool is_known_global(std::string_view name) {
  return name == kRebuildTensor || name == kRebuildParameter || storage_type(name) != nullptr ||
         std::ranges::count(kPlainData, name) > 0;
}

std::string_view text_of(const MappedFile& file) {
  return {reinterpret_cast<const char*>(file.bytes().data()), file.bytes().size()};
}

/// The call that makes the tensor, or null if the object is something else.
const Object* tensor_call(const Object* object) {
  const auto calls = [&](std::string_view name) {
    return object->kind == Object::Kind::kCall && object->text == name && !object->items.empty();
  };
  if (calls(kRebuildParameter)) object = object->items[0];
  return calls(kRebuildTensor) ? object : nullptr;
}

const Object& state_dict_in(const Pickle& pickle) {
  const Object& root = pickle.root();
  if (root.kind != Object::Kind::kDict) throw ModelError("it holds no state dict");
  for (const std::string_view wrapper : {"model", "state_dict", "model_state_dict"}) {
    for (size_t i = 0; i < root.items.size(); i += 2) {
      const Object& value = *root.items[i + 1];
      if (root.items[i]->text == wrapper && value.kind == Object::Kind::kDict) return value;
    }
  }
  return root;
}

/// A tensor as a view of a storage.
struct View {
  const StorageType* type;
  const char* start;
  Shape shape;
  Shape strides;

  std::string type_name() const {
    if (type->dtype) return std::string(name_of(*type->dtype));
    return fmt::format("complex{}", 8 * type->element_size);
  }

  uint64_t byte_size() const { return element_count(shape) * type->element_size; }

  bool is_dense() const {
    int64_t expected = 1;
    for (auto axis = std::ssize(shape) - 1; axis >= 0; expected *= shape[axis--]) {
      if (shape[axis] != 1 && strides[axis] != expected) return false;
    }
    return true;
  }

  void copy_to(Tensor& dense) const {
    for (int64_t element = 0; element < dense.count(); ++element) {
      int64_t offset = 0;
      int64_t rest = element;
      for (auto axis = std::ssize(shape) - 1; axis >= 0; rest /= shape[axis--]) {
        offset += rest % shape[axis] * strides[axis];
      }
      std::memcpy(dense.mutable_bytes() + element * type->element_size,
                  start + offset * type->element_size, type->element_size);
    }
  }
};

class Archive final : public TensorFile {
 public:
  explicit Archive(std::filesystem::path path)
      : path_(std::move(path)), mapping_(std::make_shared<const MappedFile>(path_)) {
    if (text_of(*mapping_).starts_with(kLegacyStart)) {
      throw ModelError("it is in the format of PyTorch 1.5 or older; load it and save it again");
    }
    entries_ = read_zip_directory(text_of(*mapping_));
    find_root();
    read_views(state_dict_in(Pickle(entry("data.pkl"), &is_known_global)));
    mapping_->release_pages(mapping_->bytes());
  }

  std::string_view format() const override { return "pytorch"; }
  const std::filesystem::path& path() const override { return path_; }
  const Metadata& metadata() const override { return metadata_; }
  bool contains(std::string_view name) const override { return views_.contains(name); }

  std::vector<StoredTensor> contents() const override {
    std::vector<StoredTensor> tensors;
    tensors.reserve(views_.size());
    for (const auto& [name, view] : views_) {
      tensors.push_back({name, view.type_name(), view.shape, view.byte_size()});
    }
    return tensors;
  }

  Tensor tensor(std::string_view name) const override {
    const auto found = views_.find(name);
    if (found == views_.end()) {
      fail<ModelError>("{} has no tensor {}", quote(path_.native()), quote(name));
    }
    const View& view = found->second;
    if (!view.type->dtype) {
      fail<ModelError>("{}: tensor {} is {}, which Tapetum cannot compute with",
                       quote(path_.native()), quote(name), view.type_name());
    }
    // Any byte but zero is true, while a bool may only be 0 or 1.
    const DType dtype = *view.type->dtype;
    return read_as(dtype == DType::kBool ? DType::kUInt8 : dtype, view, name).cast(dtype);
  }

 private:
  Tensor read_as(DType dtype, const View& view, std::string_view name) const {
    if (view.is_dense() && reinterpret_cast<uintptr_t>(view.start) % view.type->element_size == 0) {
      return {dtype, view.shape, view.start, mapping_};
    }
    // Strides that overlap let a few bytes stand for any number of elements.
    constexpr uint64_t kMostRepeatedBytes = 1 << 20;
    if (view.byte_size() > mapping_->bytes().size() + kMostRepeatedBytes) {
      fail<ModelError>("{}: tensor {} repeats its elements to fill {}; save it as contiguous()",
                       quote(path_.native()), quote(name), format_bytes(view.byte_size()));
    }
    Tensor dense(dtype, view.shape);
    view.copy_to(dense);
    return dense;
  }

  /// Everything lies in one folder, named after the file as it was first saved.
  void find_root() {
    const auto pickle = std::ranges::find_if(entries_, [](const auto& listed) {
      const std::string& name = listed.first;
      return name.ends_with("/data.pkl") && std::ranges::count(name, '/') == 1;
    });
    if (pickle == entries_.end()) {
      throw ModelError("it is a zip archive, but not torch.save's; unpack it first");
    }
    root_ = pickle->first.substr(0, pickle->first.find('/') + 1);
    if (entries_.contains(root_ + "constants.pkl")) {
      throw ModelError("it is a TorchScript program; save the model's state dict");
    }
    if (entries_.contains(root_ + "byteorder") && entry("byteorder") != "little") {
      throw ModelError("it was saved on a big-endian machine; load it and save it again");
    }
  }

  std::string_view entry(const std::string& name) const {
    const auto found = entries_.find(root_ + name);
    if (found == entries_.end()) fail<ModelError>("its part {} is missing", quote(name));
    if (found->second.is_compressed) {
      throw ModelError("it has been zipped anew, with compression; load it and save it again");
    }
    return found->second.bytes;
  }

  void read_views(const Object& state) {
    constexpr std::string_view kParallel = "module.";
    for (size_t i = 0; i < state.items.size(); i += 2) {
      const Object* call = tensor_call(state.items[i + 1]);
      std::string_view name = state.items[i]->text;
      if (call == nullptr || name.empty()) continue;
      if (name.size() > kLongestPickledName) {
        fail<ModelError>("the tensor name {} is over {} bytes", quote(name), kLongestPickledName);
      }
      if (name.starts_with(kParallel)) name.remove_prefix(kParallel.size());
      try {
        views_.insert_or_assign(std::string(name), read_view(call->items));
      } catch (const Error& error) {
        fail<ModelError>("tensor {}: {}", quote(name), error.what());
      }
    }
    if (views_.empty()) throw ModelError("it holds no state dict");
  }

  static void expect_view(bool holds) {
    if (!holds) throw ModelError("its description is damaged");
  }

  static int64_t size_in(const Object* object) {
    expect_view(object->kind == Object::Kind::kInteger && object->integer >= 0);
    return object->integer;
  }

  static Shape sizes_in(const Object* tuple) {
    expect_view(tuple->kind == Object::Kind::kSequence);
    if (tuple->items.size() > kMostPickledAxes) {
      fail<ModelError>("it has over {} axes", kMostPickledAxes);
    }
    Shape sizes;
    for (const Object* size : tuple->items) sizes.push_back(size_in(size));
    return sizes;
  }

  /// From (storage, offset, sizes, strides, ...), with a storage of ("storage", type, key, ...).
  View read_view(const std::vector<const Object*>& arguments) const {
    expect_view(arguments.size() >= 4 && arguments[0]->kind == Object::Kind::kPersistent &&
                arguments[0]->items.size() >= 3);
    const auto& storage = arguments[0]->items;
    View view{storage_type(storage[1]->text), nullptr, sizes_in(arguments[2]),
              sizes_in(arguments[3])};
    expect_view(view.type != nullptr && view.shape.size() == view.strides.size());
    const std::string_view bytes = entry("data/" + storage[2]->text);
    view.start = bytes.data();
    if (element_count(view.shape) == 0) return view;

    const int64_t offset = size_in(arguments[1]);
    int64_t room = std::ssize(bytes) / view.type->element_size - 1 - offset;
    for (size_t axis = 0; axis < view.shape.size() && room >= 0; ++axis) {
      const int64_t steps = view.shape[axis] - 1;
      room =
          steps > 0 && view.strides[axis] > room / steps ? -1 : room - steps * view.strides[axis];
    }
    if (room < 0) throw ModelError("it reaches past the end of its storage");
    view.start += offset * view.type->element_size;
    return view;
  }

  std::filesystem::path path_;
  std::shared_ptr<const MappedFile> mapping_;
  std::map<std::string, ZipEntry, std::less<>> entries_;
  std::string root_;
  std::map<std::string, View, std::less<>> views_;
  Metadata metadata_;
};

}  // namespace
}  // namespace pytorch

bool is_pytorch_file(const std::filesystem::path& path) try {
  const MappedFile file(path);
  const std::string_view start = pytorch::text_of(file);
  return start.starts_with(pytorch::kZipStart) || start.starts_with(pytorch::kLegacyStart);
} catch (const InputError&) {
  return false;
}

std::unique_ptr<TensorFile> open_pytorch_archive(const std::filesystem::path& path) try {
  return std::make_unique<pytorch::Archive>(path);
} catch (const Error& error) {
  fail<ModelError>("cannot read the PyTorch checkpoint {}: {}", quote(path.native()), error.what());
}

}  // namespace tapetum

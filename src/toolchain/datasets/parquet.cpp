#include "toolchain/datasets/parquet.h"

#include <algorithm>
#include <array>
#include <memory>

#include "base/limits.h"
#include "base/text.h"
#include "hub/repository.h"
#include "media/decode.h"
#include "toolchain/datasets/splits.h"

namespace tapetum {
namespace {

ParquetReader& parquet_reader() {
  static ParquetReader reader;
  return reader;
}

void require_parquet_reader(const DatasetLocation& location, std::string_view what) {
  if (parquet_reader().summarise) return;
  fail<InputError>(
      "{} {}; Parquet is read by the `tapetum` command of the Python package, with its `datasets` "
      "extra (pip install pyarrow)",
      quote(location.path), what);
}

struct PictureColumns {
  std::string image;
  std::string mask;
};

bool sounds_like_masks(const std::string& column) {
  constexpr std::array kWords = {"annotation", "mask", "label", "segmentation", "target", "gt"};
  return std::ranges::any_of(
      kWords, [&](const char* word) { return to_lower(column).find(word) != std::string::npos; });
}

/// The first of `columns` that has one of the `usual` names, or else the first.
std::string likeliest(const std::vector<std::string>& columns,
                      const std::vector<std::string>& usual) {
  const auto found = std::ranges::find_if(columns, [&](const std::string& column) {
    return std::ranges::count(usual, to_lower(column)) > 0;
  });
  return found != columns.end() ? *found : columns.empty() ? "" : columns.front();
}

/// Those that the user names, or else those that winml would take.
PictureColumns choose_columns(std::vector<std::string> others, const DatasetLocation& location) {
  PictureColumns chosen{location.image_folder, location.mask_folder};
  std::erase(others, chosen.image);
  std::erase(others, chosen.mask);
  const size_t lacking = (chosen.image.empty() ? 1 : 0) + (chosen.mask.empty() ? 1 : 0);
  std::vector<std::string> images;
  std::vector<std::string> masks;
  for (const std::string& name : others) (sounds_like_masks(name) ? masks : images).push_back(name);
  if (!others.empty() && others.size() == lacking && (images.empty() || masks.empty())) {
    images = {others.front()};
    masks = {others.back()};
  }
  if (chosen.image.empty()) chosen.image = likeliest(images, {"image"});
  if (chosen.mask.empty()) {
    chosen.mask = likeliest(masks, {"mask", "annotation", "label", "segmentation"});
  }
  return chosen;
}

void check_columns(const PictureColumns& chosen, const std::vector<std::string>& columns,
                   const std::filesystem::path& file) {
  for (const auto& [name, role] : {std::pair(chosen.image, "images"), {chosen.mask, "masks"}}) {
    if (std::ranges::count(columns, name) > 0) continue;
    fail<InputError>(
        "{} has no column {}of {}; its columns of pictures are: {}; --column input_column=NAME "
        "and mask_column=NAME choose them",
        quote(file.filename().native()), name.empty() ? "" : quote(name) + " ", role,
        columns.empty() ? "none" : printable(join(columns)));
  }
}

Dataset read_parquet(const std::vector<std::filesystem::path>& files,
                     const DatasetLocation& location) {
  struct Shard {
    std::filesystem::path file;
    PictureColumns columns;
  };
  Dataset dataset{Dataset::Format::kParquet};
  for (const std::filesystem::path& file : files) {
    const auto [rows, columns] = parquet_reader().summarise(file);
    const auto shard = std::make_shared<Shard>(Shard{file, choose_columns(columns, location)});
    check_columns(shard->columns, columns, file);
    if (rows > kMostParquetRows - std::ssize(dataset.objects)) {
      fail<InputError>("{} has more rows than the limit of {}; use a smaller split",
                       quote(location.path), kMostParquetRows);
    }
    for (int64_t row = 0; row < rows; ++row) {
      LabelledObject object{
          fmt::format("row {}", dataset.objects.size()),
          fmt::format("{}#{:08}", file.filename().native(), dataset.objects.size())};
      // Some data sets store masks with their sides swapped, and winml stretches those too.
      object.truth = [shard, row](Size size) {
        const std::string bytes = parquet_reader().picture(shard->file, shard->columns.mask, row);
        return resize_nearest(decode_mask(bytes, "the mask"), size);
      };
      object.image_bytes = [shard, row] {
        return parquet_reader().picture(shard->file, shard->columns.image, row);
      };
      dataset.objects.push_back(std::move(object));
    }
  }
  if (dataset.objects.empty()) fail<InputError>("{} has no rows", quote(location.path));
  return dataset;
}

}  // namespace

void set_parquet_reader(ParquetReader reader) { parquet_reader() = std::move(reader); }

Dataset read_parquet_file(const DatasetLocation& location) {
  require_parquet_reader(location, "cannot be read here");
  return read_parquet({location.path}, location);
}

Dataset read_hub_dataset(const DatasetLocation& location, const Observer& observer) try {
  require_parquet_reader(location, "is no file or folder, and cannot be read from the hub here");
  const Repository repository = Repository::open(location.path,
                                                 {.revision = location.revision,
                                                  .offline = location.offline,
                                                  .kind = RepositoryKind::kDataset},
                                                 observer);
  std::vector<std::string> names;
  for (const RepositoryFile& file : repository.list()) names.push_back(file.name);
  const Split split = choose_split(names, location);
  std::vector<std::filesystem::path> files = {repository.file(split.files.front())};
  // A mistyped column should not cost the other downloads.
  const std::vector<std::string> columns = parquet_reader().summarise(files[0]).picture_columns;
  check_columns(choose_columns(columns, location), columns, files[0]);
  for (size_t i = 1; i < split.files.size(); ++i) files.push_back(repository.file(split.files[i]));
  Dataset dataset = read_parquet(files, location);
  dataset.split = split.name;
  dataset.revision = repository.commit();
  return dataset;
} catch (const ModelError& error) {
  fail<InputError>("--dataset: {}", error.what());
}

}  // namespace tapetum

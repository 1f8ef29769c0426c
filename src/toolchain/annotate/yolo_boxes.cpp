#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <sstream>

#include "base/files.h"
#include "base/limits.h"
#include "base/number_text.h"
#include "base/text.h"
#include "toolchain/annotate/photo_set.h"
#include "toolchain/annotate/yolo_files.h"

namespace tapetum::annotate {
namespace {

namespace fs = std::filesystem;

std::vector<double> numbers_in(const std::string& line) {
  std::istringstream stream(line);
  std::vector<double> numbers;
  for (std::string word; stream >> word;) {
    if (!std::isfinite(numbers.emplace_back(parse_exactly<double>(word).value_or(NAN)))) {
      fail<InputError>("{} is not a number; a line is like '0 0.5 0.5 0.2 0.1'", quote(word));
    }
  }
  return numbers;
}

/// After the class come a centre and a size, perhaps with a confidence, or else a polygon.
Box box_of_line(std::span<const double> numbers) {
  if (numbers.size() < 4 || (numbers.size() > 5 && numbers.size() % 2 != 0)) {
    fail<InputError>("it has {} numbers; give the class, the centre's X and Y, width and height",
                     numbers.size() + 1);
  }
  // Tools leave boxes that stick out a little.
  for (const double number : numbers) {
    if (number < -0.5 || number > 1.5) {
      fail<InputError>("{} is not from 0 to 1; divide pixels by the image's width or height",
                       number);
    }
  }
  const std::vector<float> n(numbers.begin(), numbers.end());
  if (n.size() <= 5) {
    if (n[2] < 0 || n[3] < 0) fail<InputError>("its width or height is negative");
    return {n[0] - n[2] / 2, n[1] - n[3] / 2, n[0] + n[2] / 2, n[1] + n[3] / 2};
  }
  Box box = {n[0], n[1], n[0], n[1]};
  for (size_t i = 2; i < n.size(); i += 2) {
    box = {std::min(box.x0, n[i]), std::min(box.y0, n[i + 1]), std::max(box.x1, n[i]),
           std::max(box.y1, n[i + 1])};
  }
  return box;
}

/// Where Ultralytics looks: the last folder called images becomes labels.
fs::path in_labels_folder(const fs::path& path) {
  std::string text = "/" + path.native();
  constexpr std::string_view kImages = "/images/";
  const size_t place = text.rfind(kImages);
  if (place != std::string::npos) text.replace(place, kImages.size(), "/labels/");
  return text.substr(1);
}

class YoloBoxes final : public PhotoSet {
 public:
  YoloBoxes(const fs::path& folder, std::vector<std::string> names, const fs::path& source,
            const Observer& observer)
      : PhotoSet(folder) {
    names_ = std::move(names);
    std::error_code error;
    const bool is_folder = fs::is_directory(source, error);
    root_ = fs::weakly_canonical(is_folder ? source : fs::absolute(source).parent_path());
    real_folder_ = fs::weakly_canonical(folder);
    classes_ = is_folder ? yolo_classes_near(root_) : yolo_classes_in_yaml(source);
    choose_layout(source);
    warn_of_strays(observer);
    if (classes_.empty()) {
      observer.warn(
          "no data.yaml, classes.txt or obj.names names the classes, so they keep their numbers");
    }
    heading_["categories"] = categories_named(classes_.empty() ? numbered_classes() : classes_, 0);
    warn_of_unlabelled_folders(observer);
  }

  Photo photo(size_t index) const override {
    Photo photo = PhotoSet::photo(index);
    photo.task.relative = true;
    const fs::path file = file_for(layout_, photo.name);
    // No file is YOLO's way to say that the photo holds nothing.
    if (std::error_code error; !fs::exists(fs::symlink_status(file, error))) return photo;
    const std::vector<std::string> lines = yolo_lines(file);
    for (size_t i = 0; i < lines.size(); ++i) {
      try {
        if (!lines[i].empty() && !lines[i].starts_with('#')) add_line(numbers_in(lines[i]), photo);
      } catch (const InputError& error) {
        fail<InputError>("{}, line {}: {}", quote(file.native()), i + 1, error.what());
      }
    }
    return photo;
  }

 private:
  static constexpr int kLayouts = 4;

  fs::path file_for(int layout, const std::string& name) const {
    const fs::path text = fs::path(name).replace_extension(".txt");
    if (layout == 0) return root_ / text;
    if (layout == 1) return root_ / in_labels_folder(text);
    if (layout == 2) return root_ / "labels" / text;
    const fs::path beside = in_labels_folder(real_folder_ / text);
    return beside.native().starts_with((root_ / "").native()) ? beside : fs::path();
  }

  /// The one that finds labels for the most photos.
  void choose_layout(const fs::path& source) {
    int64_t most = 0;
    for (int layout = 0; layout < kLayouts; ++layout) {
      const int64_t found = std::count_if(names_.begin(), names_.end(), [&](const auto& name) {
        std::error_code error;
        return fs::exists(file_for(layout, name), error);
      });
      if (found > most) std::tie(most, layout_) = std::pair(found, layout);
    }
    if (most == 0) {
      fail<InputError>("{} has labels for none of the photos; those of {} could be in {}",
                       quote(source.native()), quote(names_.front()),
                       quote(file_for(0, names_.front()).native()));
    }
  }

  /// Label files that lie among the photos' own, but have no photo.
  void warn_of_strays(const Observer& observer) const {
    std::set<std::string> expected;
    std::set<fs::path> folders;
    for (const std::string& name : names_) {
      expected.insert(file_for(layout_, name));
      folders.insert(file_for(layout_, name).parent_path());
    }
    std::set<std::string> strays;
    std::error_code error;
    for (const fs::path& folder : folders) {
      for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
        const fs::path& file = entry->path();
        if (file.extension() == ".txt" && file.stem() != "classes" && !expected.contains(file)) {
          strays.insert(file);
        }
      }
    }
    if (strays.empty()) return;
    observer.warn(fmt::format("label files without a photo are left out: {}, such as {}",
                              strays.size(), quote(*strays.begin())));
  }

  /// One split's labels may have been named for the photos of all.
  void warn_of_unlabelled_folders(const Observer& observer) const {
    std::map<fs::path, bool> has_labels;
    for (const std::string& name : names_) {
      std::error_code error;
      bool& found = has_labels[(folder_ / name).parent_path()];
      found = found || fs::exists(file_for(layout_, name), error);
    }
    std::erase_if(has_labels, [](const auto& folder) { return folder.second; });
    if (has_labels.empty()) return;
    observer.warn(fmt::format("folders whose photos have no labels, and stay empty: {}, such as {}",
                              has_labels.size(), quote(has_labels.begin()->first.native())));
  }

  std::vector<std::string> numbered_classes() const {
    std::vector<std::string> numbers;
    for (size_t i = 0; i < names_.size(); ++i) {
      try {
        for (const int number : photo(i).classes) {
          while (std::ssize(numbers) <= number) numbers.push_back(std::to_string(numbers.size()));
        }
      } catch (const InputError&) {
        continue;  // It is reported when the photo's turn comes.
      }
    }
    return numbers;
  }

  void add_line(const std::vector<double>& numbers, Photo& photo) const {
    const int count = classes_.empty() ? kMostYoloClasses : static_cast<int>(classes_.size());
    const double number = numbers.empty() ? -1 : numbers.front();
    if (number < 0 || number >= count || number != std::floor(number)) {
      fail<InputError>("the class must be a whole number from 0 to {}, not {}", count - 1, number);
    }
    photo.task.boxes.push_back(box_of_line(std::span(numbers).subspan(1)));
    photo.classes.push_back(static_cast<int>(number));
  }

  fs::path root_;
  fs::path real_folder_;
  std::vector<std::string> classes_;
  int layout_ = 0;
};

}  // namespace

std::unique_ptr<PhotoSet> photos_with_yolo_boxes(const fs::path& folder,
                                                 std::vector<std::string> names,
                                                 const fs::path& source, const Observer& observer) {
  return std::make_unique<YoloBoxes>(folder, std::move(names), source, observer);
}

}  // namespace tapetum::annotate

#include "toolchain/annotate/annotate.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/stopwatch.h"
#include "base/text.h"
#include "media/encode.h"
#include "toolchain/annotate/crew.h"
#include "toolchain/annotate/writers.h"

namespace tapetum::annotate {
namespace {

namespace fs = std::filesystem;

struct FormatTraits {
  std::string name;
  /// The default first.
  std::vector<std::string> mask_formats;
  /// What it puts in its folder. None for a format that is one file.
  std::vector<std::string> entries;
  std::unique_ptr<Writer> (*make_writer)(const WriterContext&);
};

FormatTraits traits_of(const Options& options) {
  const std::array<FormatTraits, 4> formats = {
      {{"coco", {"rle", "polygon"}, {}, coco_writer},
       {"yolo", {"polygon"}, {"images", "labels", "data.yaml"}, yolo_writer},
       {"png", {"instances", "classes"}, {"masks", "masks.jsonl", "classes.json"}, png_writer},
       {"label-studio", {"rle", "polygon"}, {}, label_studio_writer}}};
  const auto* format = std::find_if(formats.begin(), formats.end(),
                                    [&](const auto& each) { return each.name == options.format; });
  if (format == formats.end()) {
    fail<InputError>("--format must be coco, yolo, png or label-studio, not {}",
                     quote(options.format));
  }
  const auto& kinds = format->mask_formats;
  if (!options.mask_format.empty() &&
      std::count(kinds.begin(), kinds.end(), options.mask_format) == 0) {
    fail<InputError>("--mask-format for {} must be {}, not {}", format->name, join(kinds, " or "),
                     quote(options.mask_format));
  }
  if (!options.url_prefix.empty() && format->name != "label-studio") {
    fail<InputError>("--url-prefix goes with --format label-studio");
  }
  if (format->entries.empty() != to_lower(options.output).ends_with(".json")) {
    fail<InputError>("--format {} writes {}, so -o cannot be {}", format->name,
                     format->entries.empty() ? "a .json file" : "a folder", quote(options.output));
  }
  return *format;
}

bool lies_within(const fs::path& inner, const fs::path& outer) {
  const auto as_folder = [](const fs::path& path) {
    return (fs::weakly_canonical(fs::absolute(path)) / "").native();
  };
  return as_folder(inner).starts_with(as_folder(outer));
}

void check_paths(const Options& options) {
  std::error_code error;
  if (!fs::is_directory(options.folder, error)) {
    fail<InputError>("{} is not a folder; name one that holds photos", quote(options.folder));
  }
  for (const std::string& input : {options.folder, options.boxes_from}) {
    if (!input.empty() && lies_within(input, options.output)) {
      fail<InputError>("{} is an input, and is never overwritten; choose another name for -o",
                       quote(input));
    }
  }
  for (const std::string& file : {options.output, options.contact_sheet, options.journal}) {
    const fs::path path = fs::absolute(file.empty() ? "." : file).lexically_normal();
    const fs::path parent = (path.has_filename() ? path : path.parent_path()).parent_path();
    if (!fs::is_directory(parent, error) && !lies_within(parent, options.output)) {
      fail<InputError>("cannot write {}: {} is not a folder; make it or choose another",
                       quote(file), quote(parent.native()));
    }
  }
}

void check_sheet_is_no_photo(const Options& options) {
  std::error_code error;
  if (fs::exists(options.contact_sheet, error) &&
      lies_within(options.contact_sheet, options.folder)) {
    fail<InputError>(
        "{} is among the photos, and is never overwritten; remove it, or choose another name for "
        "--contact-sheet",
        quote(options.contact_sheet));
  }
}

std::unique_ptr<PhotoSet> open_photos(const Options& options, const Observer& observer) {
  const fs::path source = options.boxes_from;
  const std::string extension = to_lower(source.extension().native());
  std::error_code error;
  if (!source.empty() && !fs::is_directory(source, error) && extension != ".yaml" &&
      extension != ".yml") {
    return photos_with_coco_boxes(options.folder, source, observer.cancellation);
  }
  std::vector<std::string> names = list_photos(options.folder, options.contact_sheet);
  // With its journal elsewhere, nothing marks an output folder as one.
  const std::string output = fs::relative(fs::absolute(options.output), options.folder, error) / "";
  const auto is_output = [&](const auto& name) { return !error && name.starts_with(output); };
  for (const std::string& name : names) {
    std::error_code ignored;
    if (is_output(name) && !name.starts_with(output + "masks/") &&
        !fs::is_symlink(fs::path(options.folder) / name, ignored)) {
      fail<InputError>("{} holds photos, such as {}, which would be left out; choose another -o",
                       quote(options.output), quote(name));
    }
  }
  std::erase_if(names, is_output);
  if (names.empty())
    fail<InputError>("{} holds no JPEG, PNG, WebP, TIFF or BMP files", quote(options.folder));
  if (!source.empty())
    return photos_with_yolo_boxes(options.folder, std::move(names), source, observer);
  return photos_alone(options.folder, std::move(names), options.settings.class_names());
}

/// A hub model has a revision, but a folder can change under its name.
Json describe_weights(const ModelOptions& model, const ModelIdentity& identity) {
  constexpr std::array<std::string_view, 6> kWeights = {".safetensors", ".onnx", ".onnx_data",
                                                        ".data",        ".pt",   ".bin"};
  std::string stamps;
  for (const auto& [role, path] : model.graphs) stamps += role + path + stamp_of(path);
  std::error_code error;
  const bool is_folder = fs::is_directory(model.model, error);
  if (is_folder) {
    for (const std::string& name : list_tree(model.model, kWeights)) {
      stamps += name + stamp_of(fs::path(model.model) / name);
    }
  }
  return {{"model", is_folder ? fs::canonical(model.model).native() : identity.name},
          {"revision", identity.revision},
          {"precision", name_of(identity.precision)},
          {"weights", stamps.empty() ? "" : fmt::format("{:016x}", Journal::key_of(stamps))}};
}

/// Takes the outcomes in any order, journals them, and hands them to the writers in the set's.
class Collector {
 public:
  Collector(const PhotoSet& photos, size_t count, Journal& journal,
            std::vector<std::unique_ptr<Writer>> writers, const Listener& listener,
            const Cancellation* cancellation)
      : photos_(photos),
        journal_(journal),
        writers_(std::move(writers)),
        listener_(listener),
        cancellation_(cancellation),
        keys_(count),
        progress_{count} {
    for (size_t index = 0; index < count; ++index) plan(index);
    write_ready();
    watch_ = {};
  }

  Workload workload() {
    return {pending_.size(), [this](size_t number) { return photos_.photo(pending_[number]).task; },
            [this](size_t number, const Outcome& outcome) { take(pending_[number], outcome); }};
  }

  Json finish() {
    if (next_ < keys_.size()) fail<Error>("{} got no answer", quote(photos_.names()[next_]));
    if (progress_.skipped == keys_.size()) fail<InputError>("none of the photos could be labelled");
    for (const auto& writer : writers_) writer->finish();
    return {{"images", progress_.labelled + progress_.resumed},
            {"resumed", progress_.resumed},
            {"skipped", progress_.skipped},
            {"instances", instances_},
            {"empty_masks", empty_masks_},
            {"seconds", watch_.elapsed_ms() / 1000}};
  }

 private:
  /// A photo is labelled again if it or its boxes have changed.
  void plan(size_t index) {
    throw_if_cancelled(cancellation_);
    try {
      Photo photo = photos_.photo(index);
      if (!is_utf8(photo.name)) {
        fail<InputError>("the name {} is not UTF-8, which label files need; rename it",
                         quote(photo.name));
      }
      const std::string stamp = stamp_of(std::exchange(photo.task.path, photo.name));
      keys_[index] = Journal::key_of(stamp + dump_json(to_json(photo.task)));
    } catch (const InputError& error) {
      return skip(index, error.what());
    }
    if (journal_.contains(keys_[index])) {
      ++progress_.resumed;
    } else {
      pending_.push_back(index);
    }
  }

  void skip(size_t index, const std::string& reason) {
    skipped_.insert(index);
    ++progress_.skipped;
    if (listener_.on_skip) listener_.on_skip(reason);
  }

  void take(size_t index, const Outcome& outcome) {
    if (outcome.contains("error")) {
      skip(index, outcome["error"]);
    } else {
      journal_.keep(keys_[index], outcome);
      ++progress_.labelled;
    }
    progress_.seconds = watch_.elapsed_ms() / 1000;
    if (listener_.on_progress) listener_.on_progress(progress_);
    write_ready();
  }

  void write_ready() {
    for (; next_ < keys_.size(); ++next_) {
      throw_if_cancelled(cancellation_);
      if (skipped_.contains(next_)) continue;
      if (!journal_.contains(keys_[next_])) return;
      write(photos_.photo(next_), labels_from_json(journal_.read(keys_[next_])));
    }
  }

  void write(const Photo& photo, PhotoLabels labels) {
    if (!photo.classes.empty() || photo.task.relative) {
      if (photo.classes.size() != labels.labels.size()) {
        fail<Error>("the boxes of {} changed during the run; run it again", quote(photo.name));
      }
      for (size_t i = 0; i < photo.classes.size(); ++i)
        labels.labels[i].category = photo.classes[i];
    }
    instances_ += labels.labels.size();
    for (const Label& label : labels.labels) empty_masks_ += label.area == 0 ? 1 : 0;
    for (const auto& writer : writers_) writer->add(next_, photo, labels);
  }

  const PhotoSet& photos_;
  Journal& journal_;
  std::vector<std::unique_ptr<Writer>> writers_;
  const Listener& listener_;
  const Cancellation* cancellation_;
  std::vector<Journal::Key> keys_;
  std::vector<size_t> pending_;
  std::set<size_t> skipped_;
  /// The first photo that the writers have not had.
  size_t next_ = 0;
  Progress progress_;
  size_t instances_ = 0;
  size_t empty_masks_ = 0;
  Stopwatch watch_;
};

/// Workers may have other CPUs and caches, and must not settle these for themselves.
ModelOptions pinned(ModelOptions model, const ModelIdentity& identity) {
  if (model.graphs.empty() && !identity.revision.empty()) model.revision = identity.revision;
  model.session.precision = identity.precision;
  return model;
}

std::string journal_path(const Options& options, const FormatTraits& format) {
  if (!options.journal.empty()) return options.journal;
  if (format.entries.empty()) return options.output + ".journal";
  return fs::path(options.output) / kFolderJournal;
}

}  // namespace

Json run(const Options& options, const ModelOptions& model, const Listener& listener) {
  // All that can be refused is refused before the model is loaded, which may be a download.
  const FormatTraits format = traits_of(options);
  if (!options.cluster.empty()) expect_cluster();
  for (const Prompt& prompt : options.settings.prompts()) check_prompts({&prompt, 1});
  check_paths(options);
  Output output(options.output, format.entries);
  const auto photos = open_photos(options, model.observer);
  const size_t count = std::min<size_t>(photos->names().size(), options.limit.value_or(INT32_MAX));

  WriterOptions style{.polygons = options.mask_format == "polygon",
                      .class_map = options.mask_format == "classes"};
  if (!options.url_prefix.empty()) style.url_prefix = options.url_prefix;
  std::vector<std::unique_ptr<Writer>> writers;
  writers.push_back(format.make_writer({*photos, count, style, output}));
  std::vector<Output*> outputs = {&output};
  std::optional<Output> sheet;
  if (!options.contact_sheet.empty()) {
    outputs.push_back(&sheet.emplace(options.contact_sheet));
    writers.push_back(contact_sheet_writer({*photos, count, style, *sheet},
                                           output_format(options.contact_sheet)));
  }

  if (std::error_code error; !format.entries.empty()) {
    fs::create_directories(options.output, error);
    if (error) fail<Error>("cannot write {}: {}", quote(options.output), error.message());
  }
  Journal journal(journal_path(options, format));
  const bool has_own_sheet = sheet && sheet->is_known_to(journal);
  if (sheet && !has_own_sheet) check_sheet_is_no_photo(options);
  for (const Output* each : outputs) each->check(journal, options.overwrite);

  std::optional<Labeller> labeller(std::in_place, model, options.settings);
  const ModelIdentity identity = labeller->identity();
  style.maker = {{"model", identity.name},
                 {"revision", identity.revision.empty() ? Json() : Json(identity.revision)},
                 {"precision", name_of(identity.precision)}};
  Json settings = describe_weights(model, identity);
  settings.update(to_json(options.settings));
  // It changes no result.
  if (options.settings.everything) settings["everything"].erase("points_per_batch");
  journal.adopt(settings, options.overwrite);
  // A journal that starts again has forgotten it.
  if (has_own_sheet) sheet->make_known_to(journal);

  for (Output* each : outputs) each->begin();
  const Cancellation* cancellation = model.observer.cancellation;
  Collector collector(*photos, count, journal, std::move(writers), listener, cancellation);
  if (options.cluster.empty()) {
    work_here(*labeller, collector.workload(), cancellation);
  } else {
    labeller.reset();
    work_on_cluster(options.cluster, pinned(model, identity), options.settings,
                    collector.workload());
  }
  Json report = style.maker;
  report.update(collector.finish());
  // The labels may have been edited during the night.
  for (const Output* each : outputs) each->check(journal, options.overwrite);
  for (Output* each : outputs) each->finish(journal);
  report["output"] = options.output;
  report["journal"] = journal_path(options, format);
  return report;
}

}  // namespace tapetum::annotate

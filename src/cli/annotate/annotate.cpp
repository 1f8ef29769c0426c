#include "cli/annotate/annotate.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/numbers.h"

namespace tapetum::cli {
namespace {

Flag text_flag(const char* name, const char* placeholder, const char* help, std::string& target) {
  return {name, placeholder, help, [&target](const std::string& text) { target = text; }};
}

template <class Target>
Flag whole_flag(const char* name, const char* help, Target& target, int least, int most) {
  const auto take = [=, &target](const std::string& text) {
    const int number = parse_integer(name, text);
    if (number < least || number > most) {
      fail<InputError>("{} must be from {} to {}, not {}", name, least, most, number);
    }
    target = number;
  };
  return {name, "N", help, take};
}

template <class Target>
Flag share_flag(const char* name, const char* help, Target& target, double least = 0,
                double most = 1) {
  const auto take = [=, &target](const std::string& text) {
    const std::optional<double> number = parse_number(text);
    if (!number || *number < least || *number > most) {
      fail<InputError>("{} must be a number from {} to {}, not {}", name, least, most, quote(text));
    }
    target = *number;
  };
  return {name, "X", help, take};
}

annotate::ClassPhrase parse_class(std::string_view text) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos || trim(text.substr(0, equals)).empty()) {
    fail<InputError>("--class {} must be NAME=PHRASE, as in 'car=parked car'", quote(text));
  }
  return {std::string(trim(text.substr(0, equals))), std::string(trim(text.substr(equals + 1)))};
}

annotate::Options settled(const AnnotateArguments& arguments, const CommonArguments& common) {
  annotate::Options options = arguments.options;
  annotate::Settings& settings = options.settings;
  settings.everything = read_everything(arguments.everything);
  const bool has_text = !settings.phrases.empty();
  if (int{has_text} + int{!options.boxes_from.empty()} + int{arguments.everything.asked} != 1) {
    fail<InputError>(
        "say in one way what to label: with --text and --class, --boxes-from, or --everything");
  }
  const annotate::Settings usual;
  if (!has_text && (settings.dedupe_iou || settings.threshold != usual.threshold)) {
    fail<InputError>("--threshold and --dedupe-iou go with --text or --class");
  }
  if (settings.tiling.side == 0 && settings.tiling.overlap != usual.tiling.overlap) {
    fail<InputError>("--tile-overlap goes with --tile");
  }
  if (common.outputs.size() != 1) fail<InputError>("say where the labels go, with one -o");
  options.output = common.outputs.front();
  options.overwrite = common.overwrite;
  return options;
}

std::string clock_time(double seconds) {
  const int64_t whole = std::llround(seconds);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

void show_progress(const annotate::Progress& progress, Console& console) {
  const size_t done = progress.resumed + progress.labelled + progress.skipped;
  if (progress.labelled == 0) return console.tally(done, progress.total, "photos");
  const double each = progress.seconds / progress.labelled;
  const std::string rate =
      each < 1 ? fmt::format("{:.1f} a second", 1 / each) : fmt::format("{:.1f} s each", each);
  console.tally(
      done, progress.total,
      fmt::format("photos, {}, {} left", rate, clock_time(each * (progress.total - done))));
}

std::string summarise_labelling(const Json& report, const annotate::Options& options) {
  const auto counted = [&](const char* key, const char* noun) {
    return fmt::format("{} {}{}", report[key].get<size_t>(), noun, report[key] == 1 ? "" : "s");
  };
  std::string text = fmt::format("{} in {}: {} with {}, {}\n", counted("instances", "object"),
                                 counted("images", "photo"), clock_time(report["seconds"]),
                                 printable(report["model"].get<std::string>()),
                                 report["precision"].get<std::string>());
  if (report["resumed"] != 0)
    text += fmt::format("  {} from the journal\n", counted("resumed", "photo"));
  if (report["skipped"] != 0) text += fmt::format("  {} skipped\n", counted("skipped", "photo"));
  for (const std::string& file : {options.output, options.contact_sheet}) {
    if (!file.empty()) text += fmt::format("  -> {}\n", printable(file));
  }
  return text;
}

}  // namespace

std::vector<Flag> labelling_flags(AnnotateArguments& arguments) {
  annotate::Settings& settings = arguments.options.settings;
  const auto add_text = [&settings](const std::string& text) {
    settings.phrases.push_back({std::string(trim(text)), std::string(trim(text))});
  };
  const auto add_class = [&settings](const std::string& text) {
    settings.phrases.push_back(parse_class(text));
  };
  return {{"--text", "PHRASE", "A class, and the phrase that finds it", add_text, true},
          {"--class", "NAME=PHRASE", "The same, named apart; a class may have several", add_class,
           true},
          share_flag("--threshold", "The score that a match must pass (default: 0.5)",
                     settings.threshold),
          share_flag("--dedupe-iou", "Of two classes' masks that overlap more, keep the better",
                     settings.dedupe_iou),
          text_flag("--boxes-from", "PATH", "A COCO file, or YOLO's folder of labels or data.yaml",
                    arguments.options.boxes_from)};
}

std::vector<Flag> annotate_run_flags(AnnotateArguments& arguments) {
  annotate::Options& options = arguments.options;
  return {whole_flag("--limit", "Only the first photos, as a trial", options.limit, 1, INT32_MAX),
          whole_flag("--tile", "See larger photos in squares of this many pixels",
                     options.settings.tiling.side, 64, kLongestImageSide),
          share_flag("--tile-overlap", "How much of its side a tile shares (default: 0.25)",
                     options.settings.tiling.overlap, 0.05, 0.75),
          text_flag("--journal", "FILE", "Default: beside the output's file, or in its folder",
                    options.journal),
          text_flag("--ray", "ADDRESS", "Run on this Ray cluster, or with auto the one at hand",
                    options.cluster)};
}

std::vector<Flag> label_format_flags(AnnotateArguments& arguments) {
  annotate::Options& options = arguments.options;
  return {
      text_flag("--format", "NAME", "coco (the default), yolo, png or label-studio",
                options.format),
      text_flag("--mask-format", "NAME", "rle or polygon; for png, instances or classes",
                options.mask_format),
      text_flag("--url-prefix", "URL", "Where Label Studio finds the folder", options.url_prefix),
      text_flag("--contact-sheet", "FILE.jpg", "Draw up to 48 of the photos with their labels",
                options.contact_sheet)};
}

ExitCode run_annotate(const AnnotateArguments& arguments, const CommonArguments& common,
                      Console& console) {
  const annotate::Options options = settled(arguments, common);
  console.status("Listing the photos and loading the model");
  const Json report =
      annotate::run(options, common.model,
                    {[&](const annotate::Progress& progress) { show_progress(progress, console); },
                     [&](const std::string& reason) { console.error(reason); }});
  if (report["empty_masks"] != 0) {
    console.warn(fmt::format("boxes whose masks are empty: {}; only coco and png keep them",
                             report["empty_masks"].get<size_t>()));
  }
  if (common.json) {
    console.print(dump_json(report) + '\n');
  } else if (!console.quiet()) {
    console.print(summarise_labelling(report, options));
  }
  return report["skipped"] == 0 ? kDone : kBadInput;
}

}  // namespace tapetum::cli

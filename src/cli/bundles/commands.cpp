#include "cli/bundles/commands.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/bundles/running.h"
#include "cli/cells.h"
#include "cli/report.h"
#include "cli/table.h"

namespace tapetum::cli {
namespace {

std::string summarise_package(const Json& made) {
  const Json& verified = made["verified"];
  const char* checks = verified.is_null()    ? "not run"
                       : verified == "image" ? "passed in the image"
                                             : "passed on this machine's Python";
  return plain(made["path"]) + '\n' +
         format_table({{"weights", plain(made["weights"]) + '@' + plain(made["revision"])},
                       {"profiles", plain(made["profiles"])},
                       {"image", made["image"].is_null() ? "not built" : plain(made["image"])},
                       {"checks", checks}},
                      "", "  ");
}

std::string summarise_push(const Json& pushed) {
  return fmt::format("{}@{} ({})\n", plain(pushed["repo"]), plain(pushed["revision"]),
                     pushed["private"] ? "private" : "public");
}

std::string summarise_stop(const Json& report) {
  std::string text;
  for (const Json& server : report["stopped"]) {
    text += fmt::format("{} {}\n", server["killed"] ? "Killed" : "Stopped", plain(server["name"]));
  }
  return text;
}

}  // namespace

void run_package(const BundleArguments& arguments, const CommonArguments& common,
                 Console& console) {
  bundles::PackageOptions options = arguments.package;
  options.overwrite = common.overwrite;
  options.offline = common.model.offline;
  options.observer = common.model.observer;
  options.on_step = [&](const std::string& step) { console.status(step); };
  report(
      common, console, [&] { return bundles::package(options); }, summarise_package);
}

void run_push(const BundleArguments& arguments, const CommonArguments& common, Console& console) {
  const std::optional<bundles::Bundle> bundle = bundles::find_local_bundle(arguments.subject);
  if (!bundle) {
    fail<InputError>("{} is not a bundle's folder; 'tapetum package' makes one",
                     quote(arguments.subject));
  }
  bundles::PushOptions options = arguments.push;
  options.cancellation = console.cancellation();
  console.status("Uploading");
  report(
      common, console, [&] { return bundles::push(*bundle, options); }, summarise_push);
}

void run_stop(const BundleArguments& arguments, const CommonArguments& common, Console& console) {
  if (arguments.stop_seconds < 0) fail<InputError>("--timeout must be 0 or more seconds");
  const auto produce = [&] {
    console.status("Waiting for the requests in hand");
    return Json{{"stopped",
                 stop_servers(arguments.subject, arguments.stop_seconds, console.cancellation())}};
  };
  report(common, console, produce, summarise_stop);
}

}  // namespace tapetum::cli

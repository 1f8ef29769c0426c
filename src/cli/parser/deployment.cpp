#include "cli/bundles/commands.h"
#include "cli/parser/parser.h"
#include "cli/serve.h"
#include "hub/folders.h"

namespace tapetum::cli {
namespace {

constexpr const char* kPullExamples = R"(Examples:
  tapetum pull facebook/sam2.1-hiera-tiny
  tapetum segment cat.jpg --point 220,150 --offline)";

void add_serve(Parser& parser, ServeArguments& serving) {
  CLI::App& command = parser.add_command("serve", "Answer requests over HTTP", kServeExamples);
  add_text(command, "BUNDLE", "", serving.subject, "A bundle's folder or hub id, in place of -m");
  parser.add_engine_flags(command);
  add_flags(command, "Server", serve_flags(serving));
  command.add_flag("-d,--detach", serving.detach, "Return once it is ready; stop ends it");
  command.add_flag("--json", parser.common.json, "Log in JSON");
  command.add_flag_callback(
      "-q,--quiet", [&] { parser.console.set_quiet(); }, "Log only the server's own failures");
  command.callback([&] { parser.code = run_serve(serving, parser.common, parser.console); });
}

void add_stop(Parser& parser) {
  auto& bundle = parser.hold<BundleArguments>();
  CLI::App& command =
      parser.add_command("stop", "End a detached server, or a bundle's", kStopExamples);
  add_text(command, "NAME", "", bundle.subject, "The server's name, or its bundle");
  add_integer(command, "--timeout", bundle.stop_seconds,
              "Seconds to let it finish before it is killed (default: 120)");
  parser.add_output_flags(command);
  command.callback([&] { run_stop(bundle, parser.common, parser.console); });
}

void add_pull(Parser& parser) {
  CLI::App& command = parser.add_command(
      "pull", "Download a model or a bundle now, and print its folder", kPullExamples);
  parser.add_model_flags(command, "ID,-m,--model", "Hub id, as in org/name, or a bundle's folder");
  // tt-model's name for what always happens here.
  command.add_flag("--with-weights")->group("");
  parser.add_output_flags(command);
  command.callback([&] { run_pull(parser.common, parser.console); });
}

void add_package(Parser& parser) {
  auto& bundle = parser.hold<BundleArguments>();
  CLI::App& command =
      parser.add_command("package", "Make a bundle from a tt-model.yaml", kPackageExamples);
  bundles::PackageOptions& options = bundle.package;
  const auto add_path = [&command](const std::string& name, const std::string& placeholder,
                                   std::filesystem::path& target, const std::string& help) {
    const auto set = [&target](const std::string& text) { target = expand_home(text); };
    return add_parsed(command, name, placeholder, set, help)->check(refuse_lost_value);
  };
  add_path("--container", "FILE.yaml", options.manifest, "The manifest, of schema 5.1")->required();
  add_path("--out", "DIR", options.out, "The bundle becomes DIR/NAME")->required();
  add_path("--wheel", "FILE.whl", options.wheel, "Tapetum's wheel, to install in the image");
  add_text(command, "--builder", "NAME", options.builder,
           "For the image: auto (the default), docker, podman, buildah or none");
  add_switch(command, "verify", options.verify, "Without an image, leave the checks out too");
  command.add_flag("--offline", parser.common.model.offline, "Pin the weights from the cache");
  parser.add_output_flags(command);
  command.callback([&] { run_package(bundle, parser.common, parser.console); });
}

void add_push(Parser& parser) {
  auto& bundle = parser.hold<BundleArguments>();
  CLI::App& command = parser.add_command("push", "Upload a bundle to the hub", kPushExamples);
  add_text(command, "DIR", "", bundle.subject, "The bundle's folder")->required();
  add_text(command, "--repo", "ORG/NAME", bundle.push.repo, "Default: the manifest's");
  command.add_flag("--public", bundle.push.make_public, "Otherwise a new repository is private");
  command.add_flag("--publish", bundle.push.publish,
                   "Make it public, and list it in tt-model's catalogue");
  parser.add_output_flags(command);
  command.callback([&] { run_push(bundle, parser.common, parser.console); });
}

void add_sys(Parser& parser) {
  CLI::App& command = parser.add_command("sys", "Describe this machine and its back ends", "");
  parser.add_report_flags(command);
  command.callback([&] { run_sys(parser.common, parser.console); });
}

}  // namespace

void add_deployment_commands(Parser& parser, ServeArguments& serving) {
  add_serve(parser, serving);
  add_stop(parser);
  add_pull(parser);
  add_package(parser);
  add_push(parser);
  add_sys(parser);
}

}  // namespace tapetum::cli

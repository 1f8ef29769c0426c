#include "cli/parser/parser.h"

#include "base/text.h"
#include "cli/model_arguments.h"
#include "models/sam/sam.h"

namespace tapetum::cli {

CLI::App& Parser::add_command(const std::string& name, const std::string& job, const char* footer) {
  return *app.add_subcommand(name, job)->group("Commands")->footer(footer);
}

void Parser::add_model_flags(CLI::App& command, const std::string& names, const std::string& help) {
  command.option_defaults()->group("Model");
  ModelOptions& model = common.model;
  add_text(command, names, "NAME", model.model, help);
  add_hub_flags(command);
}

void Parser::add_hub_flags(CLI::App& command) {
  ModelOptions& model = common.model;
  add_text(command, "--revision", "REV", model.revision, "The hub's branch, tag or commit");
  add_text(command, "--variant", "NAME", model.variant, "For PTv3: seg_det (the default) or seg");
  command.add_flag("--offline", model.offline, "Use only what has been downloaded");
}

void Parser::add_composite_flags(CLI::App& command) {
  command.option_defaults()->group("Model");
  const auto set_model = [this](const std::vector<std::string>& words) {
    name_model("-m", words, common.model);
  };
  command
      .add_option_function<std::vector<std::string>>(
          "-m,--model", set_model,
          fmt::format("Hub id, folder, or each ROLE=PATH (default: {})", Sam::kDefaultModel))
      ->allow_extra_args(false)
      ->type_name("NAME")
      ->check(refuse_lost_value);
  const auto set_id = [this](const std::string& id) { name_processing(id, common.model); };
  add_parsed(command, "--model-id", "NAME", set_id, "The model whose processing the graphs need")
      ->check(refuse_lost_value);
  add_hub_flags(command);
}

void Parser::add_engine_flags(CLI::App& command) {
  add_composite_flags(command);
  add_session_flags(command);
}

void Parser::add_session_flags(CLI::App& command) {
  SessionOptions& session = common.model.session;
  const auto set_precision = [&session](const std::string& name) {
    session.precision = parse_precision(name);
  };
  add_parsed(command, "--precision", "NAME", set_precision,
             "auto (the default; also fast), fp32 (also accurate), bf16, int8 or fp16 (storage)");
  add_text(command, "--device", "NAME", session.device,
           "cpu, gpu, npu or tenstorrent (default: TAPETUM_DEVICE, or cpu)");
  add_text(command, "--ep", "NAME", session.provider, "Execution provider; sys lists them");
  const auto set_option = [&session](const std::string& text) {
    const size_t equals = text.find('=');
    if (equals == 0 || equals == std::string::npos) {
      fail<InputError>("--device-option {} must be KEY=VALUE, as in device_id=1", quote(text));
    }
    session.device_options[text.substr(0, equals)] = text.substr(equals + 1);
  };
  add_parsed(command, "--device-option", "KEY=VALUE", set_option,
             "For the back end or provider, such as device_id=1; may be repeated")
      ->trigger_on_parse();
  add_integer(command, "--threads", session.threads, "Default: one for each available CPU");
}

void Parser::add_output_flags(CLI::App& command, const std::string& help) {
  command.option_defaults()->group("Output");
  add_text(command, "-o,--output", "PATH", common.outputs, help);
  command.add_flag("--overwrite", common.overwrite, "Replace files that exist");
  command.add_flag("--json", common.json, "Print JSON in place of the summary");
  command.add_flag_callback(
      "-q,--quiet", [this] { console.set_quiet(); },
      "No progress or warnings, and with -o no summary");
  command.add_flag_callback(
      "--no-color", [this] { console.disable_colour(); }, "No colour; so does setting NO_COLOR");
}

void Parser::add_report_flags(CLI::App& command) {
  add_output_flags(command);
  const auto set_format = [&](const std::string& name) {
    const std::string word = to_lower(name);
    if (word != "json" && word != "text" && word != "table") {
      fail<InputError>("--format must be text or json, not {}", quote(name));
    }
    if (word == "json") common.json = true;
  };
  add_parsed(command, "-f,--format", "NAME", set_format, "text (the default) or json");
}

void add_prompt_flags(CLI::App& command, PromptArguments& prompts) {
  command.option_defaults()->group("Prompts");
  add_text(command, "--point", "X,Y[,0|1]", prompts.points,
           "A pixel on the object or, with 0, off it");
  add_text(command, "--box", "X0,Y0,X1,Y1", prompts.boxes, "A box around an object");
  add_text(command, "--prompts", "FILE.json", prompts.prompts_file,
           R"(A list of prompts, such as {"points", "labels", "box"})");
}

}  // namespace tapetum::cli

// Shows the tests in Python what happens inside SAM3.
//   trace_sam3 tokens VOCABULARY TEXTS.json            prints each text's ids
//   trace_sam3 stages MODEL IMAGE PROMPTS.json OUT.npz  saves each network's last tensors

#include <iostream>
#include <nlohmann/json.hpp>

#include "formats/npz.h"
#include "media/decode.h"
#include "models/sam/sam.h"
#include "models/sam3/networks.h"
#include "models/sam3/text/tokenizer.h"

namespace tapetum {
namespace {

void print_tokens(const std::string& vocabulary, const std::string& texts) {
  const sam3::Tokenizer tokenizer(vocabulary, 49408);
  Json lists = Json::array();
  for (const Json& text : read_json_file(texts)) {
    lists.push_back(tokenizer.encode(text.get<std::string>()));
  }
  std::cout << dump_json(lists) << '\n';
}

void save_stages(const std::string& model, const std::string& image, const std::string& prompts,
                 const std::string& output) {
  ModelSource source(
      {.model = model, .session = {.precision = Precision::kFp32, .keep = Keep::kGraphAndLastRun}},
      "");
  const std::shared_ptr<const SamNetworks> networks = sam3::load_networks(source);
  const Segmentation answer = Sam(networks).segment(
      read_image(image), prompts_from_json(read_json_file(prompts), prompts), {.threshold = 0});
  std::vector<NamedTensor> arrays;
  for (const Component& component : networks->components()) {
    const SessionRecord record = component.session.record();
    for (size_t i = 0; i < record.outputs.size(); ++i) {
      arrays.push_back({component.session.outputs()[i].name, record.outputs[i]});
    }
    if (component.role == sam3::kMaskRole) arrays.push_back({"chosen", record.inputs.back()});
  }
  write_npz(output, arrays);
  std::cout << dump_json(to_json(answer, MaskFormat::kRle)) << '\n';
}

}  // namespace
}  // namespace tapetum

int main(int count, char** given) try {
  const std::vector<std::string> words(given + 1, given + count);
  if (words.size() == 3 && words[0] == "tokens") {
    tapetum::print_tokens(words[1], words[2]);
  } else if (words.size() == 5 && words[0] == "stages") {
    tapetum::save_stages(words[1], words[2], words[3], words[4]);
  } else {
    throw tapetum::InputError("see the top of trace_sam3.cpp for its arguments");
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

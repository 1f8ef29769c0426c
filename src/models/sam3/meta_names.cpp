#include "models/sam3/meta_names.h"

#include <algorithm>

#include "base/error.h"

namespace tapetum::sam3 {
namespace {

struct Renaming {
  std::string_view from;
  std::string_view to;
};

/// The tensors under one prefix. Of `parts`, each that a name holds is replaced, in order.
struct Module {
  Renaming prefix;
  std::vector<Renaming> parts;
};

/// A tensor belongs to the first whose prefix it has.
const std::vector<Module>& meta_modules() {
  const std::vector<Renaming> neck = {{".dconv_2x2_0.", ".scale_layers.0."},
                                      {".dconv_2x2_1.", ".scale_layers.2."},
                                      {".dconv_2x2.", ".scale_layers.0."},
                                      {".conv_1x1.", ".proj1."},
                                      {".conv_3x3.", ".proj2."}};
  const std::vector<Renaming> encoder = {{".encode.", ".layers."},
                                         {".cross_attn_image.", ".cross_attn."},
                                         {".out_proj.", ".o_proj."},
                                         {".linear", ".mlp.fc"},
                                         {".norm.", ".prompt_layer_norm."},
                                         {".img_pre_norm.", ".vision_layer_norm."},
                                         {".encode_norm.", ".output_layer_norm."},
                                         {".norm", ".layer_norm"}};
  const std::vector<Renaming> perceptron = {
      {".layers.0.", ".proj_in."}, {".layers.1.", ".layers.0."}, {".layers.2.", ".proj_out."}};
  static const std::vector<Module> modules = {
      {{"backbone.vision_backbone.trunk", "detector_model.vision_encoder.backbone"},
       {{".pos_embed", ".embeddings.position_embeddings"},
        {".patch_embed.proj.", ".embeddings.patch_embeddings.projection."},
        {".ln_pre.", ".layer_norm."},
        {".blocks.", ".layers."},
        {".attn.qkv.", ".attention.in_proj_"},
        {".attn.proj.", ".attention.o_proj."},
        {".norm", ".layer_norm"}}},
      {{"backbone.vision_backbone.convs", "detector_model.vision_encoder.neck.fpn_layers"}, neck},
      {{"backbone.vision_backbone.sam2_convs", "tracker_neck.fpn_layers"}, neck},
      {{"backbone.language_backbone.resizer", "detector_model.text_projection"}},
      {{"backbone.language_backbone.encoder", "detector_model.text_encoder.text_model"},
       {{".token_embedding.", ".embeddings.token_embedding."},
        {".positional_embedding", ".embeddings.position_embedding.weight"},
        {".transformer.resblocks.", ".encoder.layers."},
        {".attn.", ".self_attn."},
        {".ln_final.", ".final_layer_norm."},
        {".ln_", ".layer_norm"},
        {".c_fc.", ".fc1."},
        {".c_proj.", ".fc2."}}},
      {{"geometry_encoder", "detector_model.geometry_encoder"}, encoder},
      {{"transformer.encoder", "detector_model.detr_encoder"}, encoder},
      {{"transformer.decoder.layers", "detector_model.detr_decoder.layers"},
       {{".ca_text.", ".text_cross_attn."},
        {".cross_attn.", ".vision_cross_attn."},
        {".out_proj.", ".o_proj."},
        {".linear", ".mlp.fc"},
        {".norm1.", ".vision_cross_attn_layer_norm."},
        {".norm2.", ".self_attn_layer_norm."},
        {".norm3.", ".mlp_layer_norm."},
        {".catext_norm.", ".text_cross_attn_layer_norm."}}},
      {{"transformer.decoder", "detector_model.detr_decoder"},
       {{".layers.0.", ".layer1."},
        {".layers.1.", ".layer2."},
        {".layers.2.", ".layer3."},
        {".norm.", ".output_layer_norm."},
        {".bbox_embed.", ".box_head."},
        {".presence_token_head.", ".presence_head."},
        {".presence_token_out_norm.", ".presence_layer_norm."},
        {".boxRPB_", ".box_rpb_"}}},
      {{"dot_prod_scoring", "detector_model.dot_product_scoring"},
       {{".prompt_mlp.layers.0.", ".text_mlp.layer1."},
        {".prompt_mlp.layers.1.", ".text_mlp.layer2."},
        {".prompt_mlp.out_norm.", ".text_mlp_out_norm."},
        {".prompt_proj.", ".text_proj."},
        {".hs_proj.", ".query_proj."}}},
      {{"segmentation_head", "detector_model.mask_decoder"},
       {{".mask_predictor.mask_embed.", ".mask_embedder."},
        {".instance_seg_head.", ".instance_projection."},
        {".cross_attend_prompt.", ".prompt_cross_attn."},
        {".out_proj.", ".o_proj."},
        {".cross_attn_norm.", ".prompt_cross_attn_norm."}}},
      {{"tracker.no_mem_embed", "tracker_model.no_memory_embedding"}},
      {{"tracker.sam_prompt_encoder", "tracker_model.prompt_encoder"},
       {{".pe_layer.positional_encoding_gaussian_matrix", ".shared_embedding.positional_embedding"},
        {".mask_downscaling.0.", ".mask_embed.conv1."},
        {".mask_downscaling.1.", ".mask_embed.layer_norm1."},
        {".mask_downscaling.3.", ".mask_embed.conv2."},
        {".mask_downscaling.4.", ".mask_embed.layer_norm2."},
        {".mask_downscaling.6.", ".mask_embed.conv3."}}},
      {{"tracker.sam_mask_decoder.transformer", "tracker_model.mask_decoder.transformer"},
       {{".out_proj.", ".o_proj."},
        {".norm", ".layer_norm"},
        {".lin1.", ".proj_in."},
        {".lin2.", ".proj_out."}}},
      {{"tracker.sam_mask_decoder.output_upscaling", "tracker_model.mask_decoder"},
       {{".0.", ".upscale_conv1."}, {".1.", ".upscale_layer_norm."}, {".3.", ".upscale_conv2."}}},
      {{"tracker.sam_mask_decoder", "tracker_model.mask_decoder"}, perceptron},
  };
  return modules;
}

/// Empty for a tensor that no part of ours reads.
std::string transformers_name(std::string_view name) {
  constexpr std::string_view kDetector = "detector.";
  if (name.starts_with(kDetector)) name.remove_prefix(kDetector.size());
  for (const auto& [prefix, parts] : meta_modules()) {
    if (!name.starts_with(prefix.from)) continue;
    std::string rest(name.substr(prefix.from.size()));
    for (const auto& [from, to] : parts) {
      const size_t found = rest.find(from);
      if (found != std::string::npos) rest.replace(found, from.size(), to);
    }
    return std::string(prefix.to) + rest;
  }
  return {};
}

void add_tensor(NamedTensors& tensors, const std::string& name, const Tensor& tensor) {
  constexpr std::string_view kFused = "in_proj_";
  if (const size_t fused = name.find(kFused); fused != std::string::npos && tensor.rank() > 0) {
    const int64_t rows = tensor.dim(0) / 3;
    for (const int part : {0, 1, 2}) {
      tensors[fmt::format("{}{}_proj.{}", name.substr(0, fused), "qkv"[part],
                          name.substr(fused + kFused.size()))] =
          tensor.rows(part * rows, (part + 1) * rows);
    }
  } else if (name.ends_with(".position_embeddings") && tensor.rank() == 3 && tensor.dim(0) == 1 &&
             tensor.count() > 0) {
    // The first row was a class token's.
    const int64_t rows = tensor.dim(1);
    tensors[name] =
        tensor.reshaped({rows, tensor.dim(2)}).rows(1, rows).reshaped({1, rows - 1, tensor.dim(2)});
  } else {
    tensors[name] = tensor;
  }
}

/// Meta has a table of one row for each label.
void join_point_tables(NamedTensors& tensors) {
  constexpr int kLabels = 4;
  std::vector<float> rows;
  for (int label = 0; label < kLabels; ++label) {
    const auto row =
        tensors.find(fmt::format("tracker_model.prompt_encoder.point_embeddings.{}.weight", label));
    if (row == tensors.end()) return;
    for (const float number : row->second.to_vector<float>()) rows.push_back(number);
  }
  if (rows.size() % kLabels != 0) return;
  tensors["tracker_model.prompt_encoder.point_embed.weight"] =
      Tensor::from({kLabels, std::ssize(rows) / kLabels}, rows);
}

}  // namespace

bool has_meta_names(const Checkpoint& checkpoint) {
  const std::string token = "transformer.decoder.presence_token.weight";
  return checkpoint.contains(token) || checkpoint.contains("detector." + token);
}

Checkpoint with_transformers_names(const Checkpoint& checkpoint) {
  NamedTensors tensors;
  for (const StoredTensor& stored : checkpoint.contents()) {
    const std::string name = transformers_name(stored.name);
    // The complex ones are the rotary tables, which we compute.
    if (name.empty() || stored.type.starts_with("complex")) continue;
    add_tensor(tensors, name, checkpoint.tensor(stored.name));
  }
  join_point_tables(tensors);
  return checkpoint.replaced_by(std::move(tensors));
}

}  // namespace tapetum::sam3

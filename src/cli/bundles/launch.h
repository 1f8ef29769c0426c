#pragma once

#include "bundles/bundle.h"
#include "models/common/model.h"

/// From the variables that a profile, or tt-model, gives a server to the model's options.
namespace tapetum::cli {

/// Points the options at the bundle's weights.
void take_weights(const bundles::Bundle& bundle, ModelOptions& model);

/// Sets the profile's variables in this process, but for those that the user has set. A bundle may
/// be a stranger's, so only the models' own settings are taken, with a warning for the rest.
void enter_profile(const bundles::Bundle& bundle, const bundles::Profile& profile,
                   const ModelOptions& flags);

/// Fills in what the flags left open from HF_MODEL, TT_MODEL_WEIGHTS_REVISION, TT_WEIGHTS_REVISION,
/// TAPETUM_EP and TAPETUM_PRECISION. With MESH_DEVICE and no device named, it picks a Tenstorrent
/// card if there is one, and otherwise warns that it is the CPU.
void take_launch_variables(ModelOptions& model);

}  // namespace tapetum::cli

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "backends/onnxruntime/engine.h"

/// What we know of each execution provider, with or without ONNX Runtime at hand.
namespace tapetum::ort {

/// ONNX Runtime's own CPU code.
inline constexpr std::string_view kOwnCpu = "ort-cpu";

/// The well-known providers' routes, the best for each device first, and then those of any other
/// plug-in that is installed.
std::vector<Route> provider_routes();

/// As in "CUDAExecutionProvider". Empty for a plug-in that we do not know.
std::string_view official_name(const Route& route);
/// As in "pip install onnxruntime-gpu".
std::string_view how_to_install(const Route& route);
/// What it can compute in, the most accurate first.
std::vector<Precision> precisions_of(const Route& route);
/// Whether it builds an engine for each set of shapes.
bool compiles_each_shape(const Route& route);
/// Whether it computes int64 in 32 bits.
bool narrows_integers(const Route& route);
/// Whether its sessions may run on several threads at once.
bool runs_concurrently(const Route& route);

/// The provider's options, in its own words. A plug-in is given its device in another way.
Settings provider_settings(const Setup& setup, bool is_plugin);

}  // namespace tapetum::ort

#pragma once

#include <cstddef>
#include <cstdint>

// The most that input may ask for. docs/limits.md lists the same figures, which a test checks.
namespace tapetum {

// Photos

/// Enough for a 200-megapixel phone camera.
inline constexpr int64_t kMostImagePixels = 250'000'000;
inline constexpr int kLongestImageSide = 65'500;
inline constexpr uint64_t kMostImageFileBytes = uint64_t{1} << 30;
/// Encoders write about ten. Each scan visits the whole image, however few bytes it takes.
inline constexpr int kMostJpegScans = 500;

// Prompts and masks

inline constexpr size_t kMostPrompts = 1024;
inline constexpr size_t kMostPointsPerPrompt = 256;
inline constexpr size_t kMostPhrases = 64;
inline constexpr size_t kMostPhraseBytes = 4096;
inline constexpr size_t kMostExamples = 128;
inline constexpr int kMostInstances = 1000;
inline constexpr uint64_t kMostMaskBytes = uint64_t{2} << 30;

// Clouds and cameras

inline constexpr int64_t kMostCloudPoints = 20'000'000;
inline constexpr uint64_t kMostCloudBytes = uint64_t{1} << 30;
inline constexpr int64_t kLongestCloudRecord = 1 << 20;
inline constexpr size_t kLongestCloudLine = 1 << 16;
/// No sensor has this many fields, so more are most likely points that run along the other axis.
inline constexpr int64_t kMostUnnamedColumns = 64;
inline constexpr int64_t kMostStreams = 4096;
inline constexpr size_t kLongestStreamId = 256;

// Text files

/// Recipes, manifests, parameter files and camera samples, which people write by hand.
inline constexpr uint64_t kMostSettingsBytes = 1 << 20;
/// A model's own, which may list thousands of labels.
inline constexpr uint64_t kMostConfigBytes = 16 << 20;
/// Any other JSON file. A COCO file is read in pieces, and this bounds each.
inline constexpr uint64_t kMostJsonBytes = uint64_t{256} << 20;
/// Copying and printing a document recurse, so depth is a way to exhaust the stack.
inline constexpr size_t kDeepestJson = 100;
/// YAML's aliases let a short file stand for endless values.
inline constexpr size_t kMostManifestValues = 10'000;
inline constexpr int kDeepestManifest = 16;
/// Also of the JSON that a bundle makes of its manifest.
inline constexpr uint64_t kMostManifestText = 4 << 20;
inline constexpr uint64_t kMostYoloFileBytes = uint64_t{64} << 20;
inline constexpr int kMostYoloClasses = 100'000;
/// Every row is listed, at a few hundred bytes each.
inline constexpr int64_t kMostParquetRows = 10'000'000;

// Models

/// Far more than any memory, yet byte sizes and sums of them cannot overflow.
inline constexpr int64_t kMostTensorElements = int64_t{1} << 48;
/// How deep branches and calls of functions may lie within one another.
inline constexpr int kDeepestOnnxNesting = 32;
/// Functions that call each other twice over could otherwise unfold without practical end.
inline constexpr size_t kMostOnnxNodes = size_t{1} << 20;
/// Nor may a few large nodes be repeated without end. This is on top of the file's own size.
inline constexpr uint64_t kMostUnfoldedOnnxBytes = uint64_t{128} << 20;
/// No operator has a quarter as many, and each is added by copying the others.
inline constexpr size_t kMostOnnxAttributes = 128;
inline constexpr size_t kLongestPickledName = 1024;
inline constexpr size_t kMostPickledAxes = 16;
/// A checkpoint with its optimiser's state has about 50 for each tensor.
inline constexpr size_t kMostPickledObjects = 4'000'000;
/// CLIP's own files have about 3 MiB.
inline constexpr size_t kMostVocabularyBytes = size_t{64} << 20;
inline constexpr int64_t kLargestInputSize = 8192;
inline constexpr int kMostThreads = 1024;
inline constexpr int kMostTimedRuns = 1'000'000;

// Requests. The limits on a body and on its pixels are flags of `serve`.

inline constexpr uint32_t kLongestHttpHead = 32 << 10;
inline constexpr size_t kMostFormParts = 256;
inline constexpr size_t kLongestPartHead = 8 << 10;
inline constexpr size_t kLongestPartName = 128;
inline constexpr int64_t kMostValuesInRequest = 8'000'000;
/// A value takes some twenty bytes on its way into JSON.
inline constexpr int64_t kMostTensorValuesInReply = int64_t{1} << 24;
inline constexpr size_t kLongestLabelConfig = 4 << 20;
/// A reply in JSON takes about 100 bytes of memory for each point.
inline constexpr int64_t kMostServedPoints = 4'000'000;
inline constexpr int kMostServedPointsPerSide = 64;
/// A few bytes of prompts must not be able to ask for gigabytes. These bound a request's masks,
/// counted in images of the largest size, and its logits.
inline constexpr int64_t kMostMaskImages = 4;
inline constexpr int64_t kMostMasksWithLogits = 256;
/// Masks that the model found are compact, and drawn one at a time, so this bounds only time.
inline constexpr int64_t kMostDrawnImages = 64;

}  // namespace tapetum

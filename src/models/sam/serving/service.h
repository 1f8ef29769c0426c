#pragma once

#include <memory>

#include "models/common/service.h"
#include "models/sam/networks.h"

namespace tapetum::sam {

/// Answers "predict" and "embed", and keeps each image's embedding under its `image_id`.
std::unique_ptr<Service> make_service(std::shared_ptr<const SamNetworks> networks,
                                      const ServiceOptions& options);

}  // namespace tapetum::sam

#pragma once

#include "models/bevformer/detector.h"
#include "models/common/service.h"

namespace tapetum::bevformer {

std::unique_ptr<Service> make_service(std::unique_ptr<Detector> detector,
                                      const ServiceOptions& options);

}  // namespace tapetum::bevformer

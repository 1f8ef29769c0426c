#pragma once

#include <memory>

#include "models/common/service.h"
#include "models/ptv3/ptv3.h"

namespace tapetum::ptv3 {

std::unique_ptr<Service> make_service(PTv3 model);

}  // namespace tapetum::ptv3

#pragma once

#include <memory>

#include "compiler/backend.h"

namespace tapetum::cpu {

std::shared_ptr<const Backend> make_backend();

}  // namespace tapetum::cpu

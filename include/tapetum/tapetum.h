#pragma once

/// All of Tapetum's C++ API. It needs C++17, and no header but the standard library's.

#include "tapetum/bevformer.h"
#include "tapetum/errors.h"
#include "tapetum/image.h"
#include "tapetum/model.h"
#include "tapetum/ptv3.h"
#include "tapetum/sam.h"
#include "tapetum/sam3.h"
#include "tapetum/session.h"
#include "tapetum/tensor.h"

#pragma once

#include <iosfwd>
#include <string>

namespace tapetum::cpu {

/// This processor's own name for itself. ARM's have none, and go by their kinds of core, as in
/// "Cortex-A55 + Cortex-A76".
std::string processor_name();
/// The same, from text in the form of /proc/cpuinfo.
std::string processor_name(std::istream& cpuinfo);

}  // namespace tapetum::cpu

#include "toolchain/system_report.h"

#include <nlohmann/json.hpp>

#include "backends/cpu/isa.h"
#include "backends/cpu/processor_name.h"
#include "base/resources.h"
#include "base/version.h"
#include "formats/onnx/reader.h"
#include "runtime/session.h"

namespace tapetum {

Json describe_system() {
  Json isas = Json::array();
  for (const cpu::Isa isa : cpu::supported_isas()) isas.push_back(cpu::name_of(isa));
  Json backends = Json::array();
  for (const BackendStatus& status : backend_statuses()) {
    const bool available = status.obstacle.empty();
    backends.push_back({{"device", status.device},
                        {"ep", status.provider},
                        {"available", available},
                        {"reason", available ? Json() : Json(status.obstacle)}});
  }
  return {{"version", version()},
          {"processor", cpu::processor_name()},
          {"isa", cpu::name_of(cpu::default_isa())},
          {"supported_isas", isas},
          {"threads", available_cpus()},
          {"memory_bytes", physical_memory_bytes()},
          {"backends", backends},
          {"operators", onnx_operators()}};
}

}  // namespace tapetum

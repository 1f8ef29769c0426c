#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/cancellation.h"
#include "base/descriptor.h"
#include "base/json.h"

/// This user's servers that `stop` can end. Each holds a lock on a file of its name, and the system
/// says who holds it, so a record that is left over can never point at another process.
namespace tapetum::cli {

/// Makes the folder that it is in.
std::filesystem::path server_log(const std::string& name);

/// Throws Error if a server has that name.
void refuse_if_running(const std::string& name);

/// Makes this process the server of that name, which `stop` also knows by `aliases`, for as long as
/// the descriptor is open. Throws Error if another is.
Descriptor enrol_server(const std::string& name, const std::vector<std::string>& aliases);

/// Asks each server of that name or alias to finish, and kills it after `seconds`. Lists each
/// one's `name` and whether it was `killed`. Throws InputError if there is none.
Json stop_servers(const std::string& name, int seconds, const Cancellation* cancellation);

}  // namespace tapetum::cli

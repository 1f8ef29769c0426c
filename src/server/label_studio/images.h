#pragma once

#include <string>

#include "base/cancellation.h"
#include "server/settings.h"

/// A task names its image by URL. Only the files of the operator's own Label Studio are fetched,
/// so that no request can steer the server to another address.
namespace tapetum::server::label_studio {

/// Throws InputError if the settings' URL is malformed.
void check_settings(const Settings& settings);

/// Where a task's image is. Throws a Refusal unless that is an upload or a local file there.
std::string address_of_image(const std::string& reference, const Settings& settings);

/// Takes such an address. Throws a Refusal if Label Studio does not give the file.
std::string fetch_image(const std::string& address, const Settings& settings,
                        const Cancellation* cancellation);

}  // namespace tapetum::server::label_studio

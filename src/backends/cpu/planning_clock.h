#pragma once

namespace tapetum::cpu {

/// The milliseconds that this thread has spent on plans. A run plans on the thread that calls it,
/// so the difference between two readings is that of the runs between them.
double planning_ms();

}  // namespace tapetum::cpu

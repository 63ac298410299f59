// The runs of a soak: which fault hits which work, and what each may then say.
#pragma once

#include "support/fixture.hpp"

namespace cordon::test {

enum class Work { run, pooled, gateway, service, cache, fetch, apply };

enum class Fault {
  none,
  sigint,
  sigterm,
  sigkill,
  client_killed,
  container_removed,
  reader_stalls,
  daemon_paused,
  daemon_stopped,
  service_removed,
  pool_killed,
  pool_stopped
};

inline constexpr std::size_t output_size = 4'000'000;

struct Trial {
  unsigned number = 0;
  Work work = Work::run;
  Fault fault = Fault::none;
  double moment = 0;  ///< As a share of the time that such a run takes.
  int code = 0;       ///< What its command is to exit with.
  bool scratch = false;

  Ran ran;
  document::Value result;  ///< Null if Cordon died before it wrote one.

  std::string name() const { return cat(number); }
  std::string title() const;
  bool is_verification() const { return work >= Work::service && work <= Work::fetch; }
  std::string outcome() const;
};

std::vector<Trial> plan_trials(unsigned count, unsigned seed, bool has_daemon);

/// The marks that a command left are the truth that its result is held to. With a daemon, or in a
/// pool, a fault that was meant for one run may hit another.
void judge(const Trial& trial, const fs::path& marks, bool has_daemon);

/// The count of each outcome, by work and by fault.
std::string summary_of(const std::vector<Trial>& trials);

}  // namespace cordon::test

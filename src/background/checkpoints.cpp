// The caller's side of checkpoints and forks.
#include "cordon/checkpoints.hpp"

#include "background/client.hpp"
#include "background/journal/entry.hpp"
#include "background/sources.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "checkpoints/storage.hpp"

namespace cordon {
namespace {

CheckpointEntry entry_of(const std::string& name, const checkpoints::Summary& summary) {
  return {name, std::chrono::system_clock::time_point(std::chrono::milliseconds(summary.made_ms)),
          summary.warnings};
}

CheckpointEntry ask_about(const std::string& id, background::Purpose::Kind kind,
                          const std::string& name, const std::stop_token& stop) {
  journal::require_name("checkpoint", name);
  return entry_of(name, protocol::decode<checkpoints::Summary>(
                            background::ask(id, {.kind = kind, .name = name}, stop)));
}

}  // namespace

Expected<CheckpointEntry> make_checkpoint(const std::string& id, const std::string& name,
                                          const std::stop_token& stop) {
  return guarded([&] { return ask_about(id, background::Purpose::Kind::checkpoint, name, stop); });
}

Expected<CheckpointEntry> restore_checkpoint(const std::string& id, const std::string& name,
                                             const std::stop_token& stop) {
  return guarded([&] {
    const std::string own = journal::find_id(id);
    if (background::store_of(own).exists() && !background::is_open(own))
      throw Refusal(Code::invalid_request, "the sandbox is no longer open",
                    cat("open the checkpoint: cordon open --from ", own, '@', printable(name)));
    CheckpointEntry entry = ask_about(own, background::Purpose::Kind::restore, name, stop);
    background::ask(own, {.kind = background::Purpose::Kind::collect}, stop);
    return entry;
  });
}

Expected<std::vector<CheckpointEntry>> list_checkpoints(const std::string& id) {
  return guarded([&] {
    return mapped(checkpoints::Names(background::access_to(id).store).list(),
                  [](const auto& one) { return entry_of(one.first, one.second); });
  });
}

Expected<CheckpointEntry> remove_checkpoint(const std::string& id, const std::string& name) {
  return guarded([&] {
    journal::require_name("checkpoint", name);
    const checkpoints::Names names(background::access_to(id).store);
    const auto summary = guarded([&] { return names.summary(name); });
    if (!names.has(name)) value_or_throw(summary);
    names.remove(name);
    checkpoints::Names::sweep(checkpoints::Names::Sweep::now);
    return entry_of(name, summary ? *summary : checkpoints::Summary());
  });
}

Expected<Detached> open_from(const std::string& source, const Policy& operators,
                             const WarmOptions& options, const std::stop_token& stop) {
  return guarded([&] {
    const background::Source found = background::find_source(source);
    background::Job job =
        background::job_from(found, background::policy_of(found, operators), {}, stop);
    job.journaling.name = options.name;
    job.idle_timeout = options.idle_timeout;
    job.lasting_timeout = options.lasting_timeout;
    return background::open_untied(options.executable, job, stop);
  });
}

}  // namespace cordon

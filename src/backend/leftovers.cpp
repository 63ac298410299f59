#include "backend/leftovers.hpp"

#include <fcntl.h>

#include "backend/engine/argv.hpp"
#include "backend/engine/removal.hpp"
#include "backend/kinds.hpp"
#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "base/host/log.hpp"
#include "base/os/socket.hpp"
#include "base/text/strings.hpp"

namespace cordon::backend {
namespace {

void touch(const fs::path& path) {
  const os::Fd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
}

bool is_older(const fs::path& path, std::chrono::seconds age) {
  std::error_code gone;
  const auto written = fs::last_write_time(path, gone);
  return !gone && fs::file_time_type::clock::now() - written > age;
}

void collect(const policy::EngineFacts& engine, const fs::path& notes,
             const std::stop_token& stop) {
  const fs::path last_look = cat(notes, ".looked");
  if (!host::status_of(last_look)) touch(last_look);
  bool has_cause = is_older(last_look, 1h);
  std::vector<fs::path> settled;
  for (const auto& note : fs::directory_iterator(notes)) {
    const bool is_dead = host::is_dead_process_of_this_user(note.path().stem());
    has_cause = has_cause || is_dead;
    // An engine may go on starting a container whose caller has just died.
    if (is_older(note, is_dead ? 10s : std::chrono::days(7))) settled.push_back(note);
  }
  if (!has_cause) return;
  const auto leftovers = remove_leftovers(*engine_backend(engine, stop));
  for (const Leftover& found : leftovers)
    log::debug(cat("the removal of the leftover ", found.name, " is ", to_string(found.cleanup)));
  touch(last_look);
  for (const fs::path& note : settled) fs::remove(note);
}

}  // namespace

os::Fd keep_in_use(const std::string& id) {
  return os::hold_name(container_name(id));
}

std::vector<Leftover> remove_leftovers(Backend& holder) {
  std::vector<Leftover> leftovers;
  for (const Listed& found : holder.list()) {
    if (!host::is_dead_process_of_this_user(found.owner) ||
        os::is_name_held(container_name(found.id)))
      continue;
    leftovers.push_back({found.name, holder.remove_by_id(found.id)});
  }
  // These are no containers any more, and may be of another store. Only a failure is worth a word.
  for (const std::string& id : stray_starts()) {
    if (!end_stray_start(id)) leftovers.push_back({container_name(id), Cleanup::unconfirmed});
  }
  return leftovers;
}

LeftoverWatch::LeftoverWatch(const policy::EngineFacts& engine, const std::string& id)
    : note_(host::make_private_folder(host::cache_folder() / "started" / engine.name()) /
            cat(host::process_token(), ".", id)) {
  touch(note_);
  collector_ = std::jthread([engine, notes = note_.parent_path()](const std::stop_token& stop) {
    try {
      collect(engine, notes, stop);
    } catch (const std::exception& error) {
      log::debug(cat("leftovers were not collected: ", error.what()));
    }
  });
}

void LeftoverWatch::container_has_gone() const {
  std::error_code ignored;
  fs::remove(note_, ignored);
}

}  // namespace cordon::backend

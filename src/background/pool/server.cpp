#include "background/pool/server.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "background/journal/entry.hpp"
#include "background/pool/stock.hpp"
#include "base/document/field.hpp"
#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "base/host/supervisor_file.hpp"
#include "base/os/proc.hpp"
#include "base/os/socket.hpp"
#include "base/text/hash.hpp"
#include "base/text/strings.hpp"
#include "sandbox/connection.hpp"
#include "sandbox/lease.hpp"

namespace cordon::pool {
namespace {

void keep(Stock& stock, Folder& folder, background::Caller& caller, bool is_tied) {
  const host::StopFd stopped(caller.stop());
  while (!caller.has_answer() || !stock.is_idle()) {
    std::vector<pollfd> entries{{stopped.get(), POLLIN, 0},
                                {folder.control_fd(), POLLIN, 0},
                                {folder.listener(), POLLIN, 0}};
    const auto next = stock.tend(entries);
    const PoolStatus status = stock.status();
    folder.write(status);
    // Runs may take its containers as fast as they come.
    if (!caller.has_answer() && status.ready + status.taken >= status.size) {
      stock.count_as_used();
      caller.answer(sandbox::Acceptance(), is_tied);
    }
    if (const auto failure = stock.failure(); failure && !caller.has_answer())
      throw Refusal(*failure);
    os::poll_until(entries, std::min(caller.has_answer() ? next : os::never,
                                     os::Clock::now() + host::probe_time() / 4));
    if (entries[0].revents != 0 || entries[1].revents != 0 || folder.was_removed())
      throw Interrupted();
    if (entries[2].revents == 0) continue;
    os::Fd taker = os::accept_from(folder.listener());
    if (!taker && (errno == EMFILE || errno == ENFILE)) os::throw_errno("accept");
    if (taker && os::peer_is_same_user(taker.get())) stock.serve(std::move(taker));
  }
}

constexpr const char* status_name = "status.json";

document::Value status_document(const std::string& id) {
  const fs::path folder = sandbox::pools_folder() / id;
  const auto text = journal::open_control(folder)
                        ? host::read_file_if_readable(folder / status_name, 1U << 20U)
                        : std::nullopt;
  return text ? document::parse(*text) : document::Value();
}

/// Between its mkdir and the opening of its pipe, a new folder looks like a dead one.
os::Fd lock_folders() {
  host::make_private_folder(host::state_folder());
  return host::lock_file(host::make_private_folder(sandbox::pools_folder()) / ".lock", {});
}

}  // namespace

void serve(background::Caller& caller, const Job& job) {
  if (::chdir("/") != 0) os::throw_errno("chdir");
  os::raise_open_files_limit();  // Each container takes a dozen.
  Stock stock(job, caller.stop());
  Folder folder(job.id, settings_of(job));
  std::exception_ptr failure;
  try {
    keep(stock, folder, caller, job.is_tied);
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  folder.stop_listening();
  if (stock.close() == Cleanup::confirmed) folder.discard();
  if (failure) std::rethrow_exception(failure);
}

std::string settings_of(const Job& job) {
  return cat(CORDON_VERSION, " ", host::own_supervisor().hash, " ", job.options.size, " ",
             job.options.idle_timeout.count(), " ", os::own_umask(), " ",
             content_hash(join(os::inherited_limits(), " ")));
}

document::Value to_value(const PoolStatus& status) {
  return document::object({{"id", status.id},
                           {"workspace", status.workspace.native()},
                           {"mode", to_string(status.mode)},
                           {"engine", status.engine},
                           {"image", status.image},
                           {"size", status.size},
                           {"ready", status.ready},
                           {"in_use", status.in_use},
                           {"taken", status.taken},
                           {"missed", status.missed},
                           {"last_miss", document::or_null(status.last_miss)},
                           {"refills", status.refills},
                           {"problem", document::or_null(status.problem)}});
}

std::optional<PoolStatus> read_status(const std::string& id) {
  const document::Value value = status_document(id);
  if (value.is_null()) return std::nullopt;
  const document::Field root(value);
  const auto count = [&](const char* key) {
    return static_cast<std::uint32_t>(root.require(key).integer(0, UINT32_MAX));
  };
  return PoolStatus{.id = id,
                    .workspace = value["workspace"].text(),
                    .mode = root.require("mode").choice<Mode>(),
                    .engine = value["engine"].text(),
                    .image = value["image"].text(),
                    .size = count("size"),
                    .ready = count("ready"),
                    .in_use = count("in_use"),
                    .taken = root.require("taken").integer(0, INT64_MAX),
                    .missed = root.require("missed").integer(0, INT64_MAX),
                    .last_miss = value["last_miss"].text(),
                    .refills = value["refills"].is_true(),
                    .problem = value["problem"].text()};
}

std::string read_settings(const std::string& id) {
  return status_document(id)["settings"].text();
}

void remove_dead_folders() {
  if (!host::status_of(sandbox::pools_folder())) return;
  const os::Fd lock = lock_folders();
  for (const std::string& id : journal::all_ids(sandbox::pools_folder())) {
    if (!journal::open_control(sandbox::pools_folder() / id))
      fs::remove_all(sandbox::pools_folder() / id);
  }
}

Folder::Folder(const std::string& id, std::string settings)
    : path_(sandbox::pools_folder() / id), settings_(std::move(settings)) {
  remove_dead_folders();
  const os::Fd lock = lock_folders();
  const fs::path control = path_ / journal::names::control;
  constexpr const char* what = "cannot make the pool's folder";
  if (::mkdir(path_.c_str(), 0700) != 0 || ::mkfifo(control.c_str(), 0600) != 0)
    os::throw_errno(what);
  control_ = os::open_file(control, O_RDWR, what);
  listener_ = os::listen_in(path_, sandbox::pool_socket);
  if (!listener_) os::throw_errno(what);
}

bool Folder::was_removed() const {
  struct stat status {};
  return ::fstat(control_.get(), &status) == 0 && status.st_nlink == 0;
}

void Folder::write(const PoolStatus& status) {
  std::string text = document::serialize(to_value(status).add("settings", settings_)) + '\n';
  if (text == written_ || was_removed()) return;
  host::replace_file(path_ / status_name, text, 0600);
  written_ = std::move(text);
}

void Folder::discard() const {
  if (!was_removed()) host::remove_tree(path_);
}

}  // namespace cordon::pool

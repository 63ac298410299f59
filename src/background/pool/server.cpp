#include "background/pool/server.hpp"

#include <unistd.h>

#include "background/connection.hpp"
#include "background/pool/folder.hpp"
#include "background/pool/stock.hpp"
#include "base/host/supervisor_file.hpp"
#include "base/host/timing.hpp"
#include "base/os/proc.hpp"
#include "base/os/socket.hpp"
#include "base/text/hash.hpp"
#include "base/text/strings.hpp"

namespace cordon::pool {
namespace {

class Server {
 public:
  Server(os::Fd caller, const std::stop_token& stop)
      : stop_(stop, {}), caller_(std::in_place, std::move(caller)) {}

  void run() {
    std::optional<Result> refused;
    try {
      open();
      loop();
    } catch (const std::exception& error) {
      refused = {.ending = ending_of(error)};
    }
    on_hangup_.reset();
    if (folder_) folder_->stop_listening();
    const bool is_gone = !stock_ || stock_->close() == Cleanup::confirmed;
    if (folder_ && is_gone) folder_->discard();
    if (caller_ && !has_answered_) caller_->send_result(refused.value_or(Result{Cancelled{}}));
  }

 private:
  void open() {
    std::vector<os::Fd> none;
    job_ = protocol::decode<Job>(caller_->receive_call(none));
    on_hangup_.emplace(caller_->fd(), os::peer_closed, stop_);
    if (::chdir("/") != 0) os::throw_errno("chdir");
    os::raise_open_files_limit();  // Each container takes a dozen.
    stock_.emplace(job_, stop_.token());
    folder_.emplace(job_.id, settings_of(job_));
  }

  void loop() {
    const host::StopFd stopped(stop_.token());
    while (!has_answered_ || !stock_->is_idle()) {
      std::vector<pollfd> entries{{stopped.get(), POLLIN, 0},
                                  {folder_->control_fd(), POLLIN, 0},
                                  {folder_->listener(), POLLIN, 0}};
      const auto next = stock_->tend(entries);
      const PoolStatus status = stock_->status();
      folder_->write(status);
      // Runs may take its containers as fast as they come.
      if (!has_answered_ && status.ready + status.taken >= status.size) answer();
      if (const auto failure = stock_->failure(); failure && !has_answered_)
        throw Refusal(*failure);
      os::poll_until(entries, std::min(has_answered_ ? next : os::never,
                                       os::Clock::now() + host::probe_time() / 4));
      if (entries[0].revents != 0 || entries[1].revents != 0 || folder_->was_removed()) return;
      if (entries[2].revents == 0) continue;
      os::Fd taker = os::accept_from(folder_->listener());
      if (!taker && (errno == EMFILE || errno == ENFILE)) os::throw_errno("accept");
      if (taker && os::peer_is_same_user(taker.get())) stock_->serve(std::move(taker));
    }
  }

  void answer() {
    has_answered_ = true;
    stock_->count_as_used();
    if (!job_.is_tied) on_hangup_.reset();
    caller_->send_acceptance({});
    if (!job_.is_tied) caller_.reset();
  }

  host::EitherStop stop_;
  std::optional<background::Connection> caller_;
  std::optional<host::StopOn> on_hangup_;
  Job job_;
  std::optional<Folder> folder_;
  std::optional<Stock> stock_;
  bool has_answered_ = false;
};

}  // namespace

void serve(os::Fd caller, const std::stop_token& stop) {
  Server(std::move(caller), stop).run();
}

std::string settings_of(const Job& job) {
  return cat(CORDON_VERSION, " ", host::supervisor_hash(), " ", job.size, " ",
             job.idle_timeout.count(), " ", os::own_umask(), " ",
             content_hash(join(os::inherited_limits(), " ")));
}

}  // namespace cordon::pool

// A command whose output and result go to a journal: a detached run, or one in a warm sandbox.
#pragma once

#include "background/journal/entry.hpp"
#include "background/messages.hpp"
#include "base/host/files.hpp"
#include "sandbox/session.hpp"

namespace cordon::background {

/// For the entry of an open session, or of a command in it.
journal::Meta meta_of(const sandbox::Session& session);

class JournaledRun {
 public:
  /// Makes the entry. `warm_id` names the sandbox that it shares; without one it has its own.
  JournaledRun(sandbox::Session& session, const Request& request, const Journaling& journaling,
               const std::string& warm_id = {});

  /// Runs it to its end, and calls `announce` once it may have started. If it certainly did not,
  /// this removes the entry and returns why.
  std::optional<Result> run(const Stdin& input, const std::function<void()>& announce,
                            const std::stop_token& stop, sandbox::RunOptions options = {});

 private:
  void finish(Result result);

  sandbox::Session& session_;
  const Request& request_;
  bool owns_sandbox_;
  std::optional<host::OutputFile> result_file_;
  std::optional<journal::Writer> journal_;
};

}  // namespace cordon::background

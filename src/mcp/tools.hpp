#pragma once

#include <functional>
#include <memory>

#include "cordon/verify.hpp"
#include "document/value.hpp"
#include "sandbox/session.hpp"

namespace cordon::mcp {

/// What the operator fixed. No call changes any of it.
struct ServerOptions {
  Policy policy;
  ConfigSource config;
  DependencyOptions dependencies;
  bool keep_all_output = false;  ///< As in VerifyOptions.
};

class Tools {
 public:
  explicit Tools(ServerOptions options) : options_(std::move(options)) {}

  using Work = std::function<document::Value(const std::stop_token&)>;
  /// Empty for an unknown name. The work may run on any thread; it keeps the order of these
  /// calls, in one line for the shell and one for the other tools.
  Work prepare(const std::string& name, const document::Value& arguments);

 private:
  document::Value run_shell(const document::Value& arguments, const sandbox::Turns::Turn& turn,
                            const std::stop_token& stop);
  Result run_in_warm_sandbox(const Request& request, const std::stop_token& stop);
  /// The operator's mode and network are the shell's. The other tools have their own.
  Policy policy_in(Mode mode) const;
  document::Value verify(const document::Value& arguments, const std::stop_token& stop) const;
  document::Value check(const document::Value& arguments, const std::stop_token& stop) const;

  ServerOptions options_;
  sandbox::Turns project_turns_;
  sandbox::Turns shell_turns_;
  /// These two belong to whoever has the shell's turn.
  std::unique_ptr<sandbox::Session> session_;
  bool files_were_discarded_ = false;
};

}  // namespace cordon::mcp

#pragma once

#include <functional>
#include <thread>

#include "base/document/field.hpp"
#include "base/document/value.hpp"
#include "cordon/policy.hpp"
#include "cordon/verify.hpp"
#include "mcp/texts.hpp"
#include "mcp/workplace.hpp"

namespace cordon::mcp {

/// What the operator fixed. No call changes any of it.
struct ServerOptions {
  Policy policy;
  ConfigSource config;
  DependencyOptions dependencies;
  bool keep_all_output = false;  ///< As in VerifyOptions.
  bool allow_apply = false;
  std::filesystem::path executable;  ///< As in DetachOptions.
  std::chrono::milliseconds lasting_timeout = std::chrono::hours(24);
  std::uint32_t pool_size = 0;
  std::string name;                          ///< The sandbox's.
  std::optional<background::Source> source;  ///< Whose files it starts with.
  bool attaches = false;  ///< It uses the source itself, for as long as that is open.
};

/// One call of a tool.
struct ToolCall {
  document::Field arguments;
  std::stop_token stop;
  std::function<void(std::string)> tell_progress;
};

/// Some clients show the model only the structured result, so that starts with the summary too.
document::Value tool_result(const Text& text, const document::Value& document, bool is_error);
/// For a tool whose result is all in its text.
document::Value text_result(const std::string& text, bool is_error = false);

class Tools {
 public:
  explicit Tools(ServerOptions options);

  using Work =
      std::function<document::Value(const std::stop_token&, std::function<void(std::string)>)>;
  /// `name` is in the catalogue. The work may run on any thread; it keeps the order of these calls,
  /// in one line for the tools of the sandbox and one for verify and check.
  Work prepare(const std::string& name, const document::Value& arguments);

 private:
  using Tool = document::Value (Tools::*)(const ToolCall&);
  document::Value run_shell(const ToolCall& call);
  // The tools for processes that last between calls.
  document::Value start_process(const ToolCall& call);
  document::Value read_process(const ToolCall& call);
  document::Value stop_process(const ToolCall& call);
  std::string process_named(const ToolCall& call) const;
  document::Value news_of(const std::string& id, std::chrono::milliseconds patience,
                          std::string text, const std::stop_token& stop);
  // file_tools.cpp
  document::Value read_file(const ToolCall& call);
  document::Value write_file(const ToolCall& call);
  document::Value edit_file(const ToolCall& call);
  document::Value diff(const ToolCall& call);
  document::Value apply(const ToolCall& call);
  document::Value update(const ToolCall& call);
  document::Value checkpoint(const ToolCall& call);
  document::Value restore(const ToolCall& call);
  /// Makes sure that the sandbox answers, and returns what the model must be told of it.
  std::vector<std::string> open_copy(const ToolCall& call);
  /// Returns its output, and adds notes to `said`.
  std::string do_file_job(protocol::FileJob job, const std::string& input, std::string& said,
                          const ToolCall& call);
  // project_tools.cpp
  document::Value verify(const ToolCall& call) { return verify_tree(call, "", {}); }
  document::Value verify_changes(const ToolCall& call);
  document::Value verify_tree(const ToolCall& call, const std::string& changes_of,
                              const std::vector<std::string>& warnings);
  document::Value review(const ToolCall& call);
  document::Value check(const ToolCall& call);
  /// A fetch reaches no more than the shell does, which may have added a dependency.
  bool may_fetch_for(const std::optional<Basis>& basis) const;
  /// The operator's mode and network are the shell's. The other tools have their own.
  Policy policy_in(Mode mode) const;
  void keep_pool(const std::stop_token& stop) const;

  ServerOptions options_;
  sandbox::Turns project_turns_;
  sandbox::Turns shell_turns_;
  /// These two belong to whoever has the shell's turn.
  Workplace workplace_;
  std::map<std::string, std::array<std::uint64_t, 2>>
      processes_;  ///< The bytes read of each stream.
  std::jthread pool_keeper_;
};

/// The `command` and the `workdir`.
Request read_command(const document::Field& arguments);
Reason bad_arguments(const document::Invalid& error);

/// The tools with their schemas, described for a model under this policy. Pure.
document::Value tool_catalogue(const Policy& policy, bool allow_apply);

}  // namespace cordon::mcp

#include "cli/github.hpp"

#include <fcntl.h>

#include "base/host/environment.hpp"
#include "base/host/log.hpp"
#include "base/model/refusal.hpp"
#include "cli/output.hpp"
#include "project/files.hpp"
#include "verify/annotations.hpp"
#include "workspace/workspace.hpp"

namespace cordon::cli {

GitHubStep::GitHubStep(const Arguments& arguments, int text_fd)
    : fd_(arguments.has("json") ? STDERR_FILENO : text_fd) {
  if (host::variable("GITHUB_ACTIONS") != "true") return;
  token_ = host::new_id() + host::new_id();
  print(cat("::stop-commands::", token_, '\n'), fd_);
  summary_ = host::variable("GITHUB_STEP_SUMMARY").value_or("");
  if (arguments.text("summary") == summary_) summary_.clear();
  succeeds([&] {
    const fs::path workspace = workspace::find_workspace(arguments.text("workspace").value_or(""));
    const fs::path top = git::enclosing_root(workspace).value_or(workspace);
    folder_ = project::path_from("", workspace.lexically_relative(top).native());
  });
}

void GitHubStep::report(const Verdicts& verdicts,
                        const std::function<std::string()>& markdown) const {
  if (!token_.empty()) finish(verification::annotations_of(verdicts, folder_), markdown());
}

void GitHubStep::report(const Review& review) const {
  if (!token_.empty()) finish(verification::annotations_of(review, folder_), to_markdown(review));
}

void GitHubStep::finish(const std::string& annotations, const std::string& markdown) const {
  print(cat("::", token_, "::\n", annotations), fd_);
  if (summary_.empty()) return;
  // Nobody asked for it, so its loss changes no exit status.
  try {
    constexpr const char* what = "cannot add to GITHUB_STEP_SUMMARY";
    const os::Fd file = os::open_file(summary_, O_WRONLY | O_APPEND | O_CREAT, what, 0644);
    os::write_all(file.get(), markdown + '\n', what);
  } catch (const std::system_error& error) {
    log::warn(error.what());
  }
}

}  // namespace cordon::cli

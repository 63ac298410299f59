// The part of the caller's side that is not public.
#pragma once

#include "background/owner.hpp"
#include "changes/access.hpp"

namespace cordon::background {

/// As run_in(). `resizes` is as in sandbox::Controls; with it, `io` has no descriptor for stderr.
Result call(const std::string& id, const Request& request, const Purpose& purpose, const Io& io,
            const std::stop_token& stop, int resizes = -1);

/// For a warm sandbox, or for the changes that were kept of one. Throws a Refusal.
changes::Access access_to(const std::string& id);

/// Starts a background process, and returns once it has accepted. Throws a Refusal or Interrupted.
Detached spawn(std::filesystem::path executable, const Assignment& assignment,
               const std::vector<int>& descriptors, std::optional<Connection>& connection,
               const std::stop_token& stop);

/// As open_warm(), but it throws.
Detached open_untied(const std::filesystem::path& executable, Job job, const std::stop_token& stop);

/// A warm sandbox that ends with this object or with this process, and then keeps its changes.
class TiedSandbox {
 public:
  /// Throws a Refusal or Interrupted.
  TiedSandbox(const std::filesystem::path& executable, Job job, const std::stop_token& stop);
  ~TiedSandbox() { close(); }

  const std::string& id() const { return opened_.id; }
  const std::vector<std::string>& warnings() const { return opened_.warnings; }
  bool is_open() const;
  /// Waits for its end. Safe to call again.
  Cleanup close();

 private:
  std::optional<Connection> tie_;
  Detached opened_;
  Cleanup cleanup_ = Cleanup::unconfirmed;
};

/// Whether a sandbox that has closed left changes to apply.
bool has_kept_changes(const std::string& id);

/// What such a sandbox could not keep.
struct Losses {
  std::vector<std::string> warnings;
  bool lacks_files = false;  ///< Besides those that never come back.
};
Losses losses_of(const std::string& id);

}  // namespace cordon::background

// The part of the caller's side that is not public.
#pragma once

#include "background/owner.hpp"
#include "changes/access.hpp"

namespace cordon::background {

/// As run_in(). `resizes` is as in sandbox::Controls; with it, `io` has no descriptor for stderr.
Result call(const std::string& id, const Request& request, const Purpose& purpose, const Io& io,
            const std::stop_token& stop, int resizes = -1);

Result call_for_files(const std::string& id, const protocol::FileJob& job, const Io& io,
                      const std::stop_token& stop, const std::string& user = {});
/// For a purpose without a command. Returns its answer, or throws a Refusal or Interrupted.
std::string ask(const std::string& id, const Purpose& purpose, const std::stop_token& stop);
bool is_open(const std::string& id);
/// Has each bring its store of changes up to date, and waits for that only briefly.
void glance_at(const std::vector<std::string>& ids);
/// As close_warm(), and then discard_changes(). It may have closed already. Throws a Refusal.
Cleanup close_and_discard(const std::string& id);

/// It may not exist.
changes::Store store_of(const std::string& id);
/// For a warm sandbox, or for the changes that were kept of one. Throws a Refusal.
changes::Access access_to(const std::string& named);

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

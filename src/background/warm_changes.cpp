// The files and the changes of a warm sandbox, from another process.
#include "background/client.hpp"
#include "background/journal/entry.hpp"
#include "checkpoints/storage.hpp"

namespace cordon {
namespace background {
namespace {

constexpr const char* not_final =
    "the sandbox ended without a last look at its files, so the changes of its last seconds may be "
    "missing";

std::vector<std::string> refresh(const std::string& id, const std::stop_token& stop) {
  const Result result = call(id, {.argv = {"collect"}}, {.kind = Purpose::Kind::collect}, {}, stop);
  if (result.succeeded()) return {};
  if (stop.stop_requested()) throw Interrupted();
  if (is_open(id)) {
    const auto* refused = std::get_if<NotStarted>(&result.ending);
    throw refused != nullptr
        ? Refusal(refused->reason)
        : Refusal(Code::start_failed, "the search for changes " + describe(result.ending),
                  "try again");
  }
  // An owner that is closing takes one last look.
  const fs::path folder = journal::entries_folder() / id;
  if (const os::Fd control = journal::open_control(folder))
    os::wait_for_no_reader(control.get(), folder / journal::names::control,
                           os::Clock::now() + sandbox::longest_file_work, -1);
  if (!store_of(id).exists())
    throw Refusal(Code::start_failed, "the warm sandbox is no longer open", "open a new one");
  if (store_of(id).is_final()) return {};
  return {not_final};
}

}  // namespace

changes::Store store_of(const std::string& id) {
  return changes::Store(journal::changes_folder() / (journal::is_id(id) ? id : "none"));
}

changes::Access access_to(const std::string& named) {
  const std::string id = journal::find_id(named);
  if (!store_of(id).exists()) {
    const journal::Entry must_exist(id, journal::Kind::sandbox);
    throw Refusal(Code::start_failed, "the warm sandbox was lost, or is another release's",
                  "open a new one");
  }
  return {store_of(id),
          [id](const protocol::FileJob& job, const Io& io, const std::stop_token& stop) {
            return call_for_files(id, job, io, stop);
          },
          [id](const std::stop_token& stop) { return refresh(id, stop); }};
}

Cleanup close_and_discard(const std::string& id) {
  const auto entry = journal::entries_folder() / id;
  const bool has_entry = journal::is_id(id) && host::status_of(entry);
  if (has_entry)
    succeeds([&] { host::replace_file(entry / journal::names::discarding, "", 0600); });
  const Cleanup cleanup =
      has_entry || !store_of(id).exists() ? value_or_throw(close_warm(id)) : Cleanup::confirmed;
  value_or_throw(discard_changes(id));
  return cleanup;
}

bool has_kept_changes(const std::string& id) {
  const auto has_work = guarded([&] { return store_of(id).has_work(); });
  return has_work && *has_work;
}

Losses losses_of(const std::string& id) {
  const changes::Store store = store_of(id);
  if (!store.exists()) return {};
  const changes::ChangeSet set = store.changes();
  Losses losses{set.warnings, !store.is_final() || !set.unknown.empty()};
  if (!store.is_final()) losses.warnings.emplace_back(not_final);
  return losses;
}

}  // namespace background

Expected<Diff> diff_of(const std::string& id, const DiffOptions& options,
                       const std::stop_token& stop) {
  return guarded([&] { return changes::diff(background::access_to(id), options, stop); });
}

Expected<Applied> apply_from(const std::string& id, const ApplyOptions& options,
                             const std::stop_token& stop) {
  return guarded([&] { return changes::apply(background::access_to(id), options, {}, stop); });
}

Expected<Applied> update_copy(const std::string& id, const std::stop_token& stop) {
  return guarded([&] {
    return protocol::decode<Applied>(
        background::ask(id, {.kind = background::Purpose::Kind::update}, stop));
  });
}

Expected<Copied> copy_into(const std::string& id, const std::filesystem::path& source,
                           const std::string& inside, const std::stop_token& stop) {
  return guarded([&] { return changes::copy_in(background::access_to(id), source, inside, stop); });
}

Expected<Copied> copy_from(const std::string& id, const std::string& inside,
                           const std::filesystem::path& target, const std::stop_token& stop) {
  return guarded(
      [&] { return changes::copy_out(background::access_to(id), inside, target, stop); });
}

Expected<bool> discard_changes(const std::string& id) {
  return guarded([&] {
    const changes::Store store = background::store_of(journal::find_id(id));
    if (!store.exists()) return false;
    if (journal::open_control(journal::entries_folder() / store.folder().filename()))
      throw Refusal(Code::invalid_request, "the sandbox is still open", "close it first");
    const os::Fd lock = store.lock({});
    store.discard();
    checkpoints::Names::sweep(checkpoints::Names::Sweep::now);
    return true;
  });
}

Expected<std::vector<KeptChanges>> list_kept_changes() {
  return guarded([] {
    std::vector<KeptChanges> kept;
    for (const std::string& id : journal::all_ids(journal::changes_folder())) {
      const changes::Store store = background::store_of(id);
      if (journal::open_control(journal::entries_folder() / id)) continue;
      const auto names = checkpoints::Names(store).names();
      if (!background::has_kept_changes(id) && (names.empty() || !store.exists())) continue;
      kept.push_back({id, store.about().workspace, store.count_unapplied(),
                      store.count_untaken_refs(), journal::name_of(id),
                      store.origin().policy.labels, names});
    }
    return kept;
  });
}

}  // namespace cordon

#include "environment/tools/loan_folder.hpp"

#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "base/text/hash.hpp"
#include "base/text/strings.hpp"
#include "protocol/codec.hpp"

namespace cordon::environment {
namespace {

namespace fs = std::filesystem;

void remove_unused_loans(const fs::path& all) {
  const auto limit = fs::file_time_type::clock::now() - std::chrono::hours(24 * 30);
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(all, ignored)) {
    if (entry.last_write_time(ignored) < limit) fs::remove_all(entry, ignored);
  }
}

}  // namespace

fs::path fill_loan_folder(const ecosystems::Loan& loan,
                          const std::map<std::string, std::string>& links) {
  if (loan.copied.empty() && loan.written.empty() && links.empty()) return {};
  std::string key = protocol::encode(loan.written) + protocol::encode(links);
  for (const auto& [name, source] : loan.copied)
    key += cat(name, '\0', source, '\0', fs::file_size(source), ' ',
               fs::last_write_time(source).time_since_epoch().count(), '\0');
  const fs::path all = host::make_private_folder(host::cache_folder() / "lent");
  fs::path folder = all / content_hash(key);
  std::error_code absent;
  fs::last_write_time(folder, fs::file_time_type::clock::now(), absent);
  if (!absent) return folder;

  remove_unused_loans(all);
  const host::TemporaryPath draft;
  const auto place = [&](const std::string& name) {
    fs::create_directories((draft.get() / name).parent_path());
    return draft.get() / name;
  };
  for (const auto& [name, source] : loan.copied) fs::copy_file(source, place(name));
  for (const auto& [name, content] : loan.written) host::replace_file(place(name), content, 0644);
  for (const auto& [name, target] : links) fs::create_symlink(target, place(name));
  // The sandbox's user may be another than the caller.
  fs::permissions(draft.get(), fs::perms(0755));
  for (const auto& entry : fs::recursive_directory_iterator(draft.get())) {
    if (!entry.is_symlink()) fs::permissions(entry, fs::perms(entry.is_directory() ? 0755 : 0644));
  }
  // Another run may have been quicker, with the same content.
  fs::rename(draft.get(), folder, absent);
  return folder;
}

}  // namespace cordon::environment

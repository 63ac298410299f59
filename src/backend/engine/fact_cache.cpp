#include "backend/engine/fact_cache.hpp"

#include <unistd.h>

#include <ctime>

#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "base/os/file_times.hpp"
#include "base/text/hash.hpp"
#include "base/text/strings.hpp"

namespace cordon::backend {
namespace {

constexpr std::time_t lifetime_s = std::time_t{24} * 60 * 60;

std::filesystem::path file_for(const std::string& key) {
  return host::cache_folder() / "facts" / content_hash(cat(CORDON_VERSION, '\n', key));
}

}  // namespace

std::optional<std::string> recall_bytes(const std::string& key) {
  const auto file = file_for(key);
  const auto status = host::status_of(file);
  if (!status || std::time(nullptr) - status->st_mtime > lifetime_s) return std::nullopt;
  return host::read_file_if_readable(file, 1U << 20U);
}

void remember_bytes(const std::string& key, const std::string& bytes) {
  const auto file = file_for(key);
  std::filesystem::create_directories(file.parent_path());
  host::replace_file(file, bytes, 0600);
}

void forget(const std::string& key) {
  ::unlink(file_for(key).c_str());
}

}  // namespace cordon::backend

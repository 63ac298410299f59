#include "base/host/supervisor_file.hpp"

#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "base/text/strings.hpp"

namespace cordon::host {

std::filesystem::path supervisor_path() {
  return host::cache_folder() / "files" / cat("supervisor-", supervisor_hash());
}

void install_supervisor() {
  host::ensure_file(supervisor_path(), supervisor_bytes(), 0755);
}

}  // namespace cordon::host

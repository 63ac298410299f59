#include "host/supervisor_file.hpp"

#include "host/environment.hpp"
#include "host/files.hpp"
#include "text/strings.hpp"

namespace cordon::host {

std::filesystem::path supervisor_path() {
  return host::cache_folder() / "files" / cat("supervisor-", supervisor_hash());
}

void install_supervisor() {
  host::ensure_file(supervisor_path(), supervisor_bytes(), 0755);
}

}  // namespace cordon::host

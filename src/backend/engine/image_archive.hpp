#pragma once

#include <memory>
#include <string>

#include "base/os/fd.hpp"
#include "cordon/policy.hpp"

struct archive;

namespace cordon::backend {

/// An image's layer: a tar archive in memory. Paths are absolute. Failures throw.
class ImageArchive {
 public:
  ImageArchive();

  void file(const std::string& path, std::string_view content, unsigned mode = 0644);
  void folder(const std::string& path, unsigned mode = 0755, User owner = {});
  void link(const std::string& path, const std::string& target);

  /// The archive, open for reading. This ends the layer.
  os::Fd pack();

 private:
  void add(const std::string& path, unsigned mode, User owner, std::string_view content,
           const char* target = nullptr);
  void check(bool succeeded) const;

  os::Fd file_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

}  // namespace cordon::backend
